"""Match a query's local features with each candidate's, and measure what agrees in geometry."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from cippus.arrays import Array, Floats, Indices, Points
from cippus.features import Features, from_records
from cippus.geometry import Affine, Matches, fit_poses
from cippus.pack import Pack
from cippus.views import extent

RIVAL_RANK = 3  # a match is telling by as much as it beats this-best item's match
MIN_WEIGHT = 0.02
MIN_INLIERS = 4


@dataclass(frozen=True)
class Fit:
    """One row for each of k candidates."""

    poses: Points  # (k, 3)
    matches: Matches
    inliers: NDArray[np.bool_]  # (k, n)
    similarity: Floats  # (k, n)
    in_view: Array  # (k, n), query features that the pose puts on the gallery photo

    @property
    def counts(self) -> Array:
        return np.asarray(self.inliers.sum(axis=1))

    @property
    def support(self) -> Array:
        return np.asarray((self.matches.weight * self.inliers).sum(axis=1))

    def pose(self, row: int) -> Affine | None:
        return Affine(*self.poses[row].tolist()) if self.inliers[row].sum() >= MIN_INLIERS else None

    def pairs(self, row: int) -> tuple[Points, Points]:
        """The inliers' places in the query and in the gallery photo."""
        return self.matches.query[self.inliers[row]], self.matches.gallery[row, self.inliers[row]]


@dataclass
class Verifier:
    """Verifies one query, and remembers its matches from round to round."""

    pack: Pack
    kind: Literal["cells", "corners"]
    floor: float  # similarity that says nothing, however poor the rivals
    _gallery: dict[int, tuple[Features, complex]] = field(default_factory=dict)
    _partners: dict[tuple[int, int], tuple[Array, ...]] = field(default_factory=dict)

    def fit(self, looks: list[Features], photos: Indices) -> Fit:
        query = Features.joined(looks)
        points, turns, similarity, mutual = (
            np.concatenate(parts).reshape(len(photos), len(query))
            for parts in zip(
                *(self._match(look, photo) for photo in photos.tolist() for look in looks),
                strict=True,
            )
        )
        rivals = _rival_similarity(similarity, self.pack.item_of[photos], self.floor)
        weight = (np.maximum(similarity - rivals, 0) + np.float32(MIN_WEIGHT)) * mutual
        matches = Matches(query.points, query.tolerances, points, turns, weight)
        poses, inliers = fit_poses(matches)
        fars = np.array([self.gallery(photo)[1] for photo in photos.tolist()], np.complex64)
        return Fit(poses, matches, inliers, similarity, _in_view(query.points, poses, fars))

    def gallery(self, photo: int) -> tuple[Features, complex]:
        if photo not in self._gallery:
            info = self.pack.info(photo)
            far = extent(info.width, info.height)
            self._gallery[photo] = from_records(self.pack.features(self.kind, photo), far), far
        return self._gallery[photo]

    def _match(self, look: Features, photo: int) -> tuple[Array, ...]:
        """Each feature's nearest: its place, its rotation, its similarity, and if it is mutual."""
        key = id(look), photo
        if key not in self._partners:
            stored, _ = self.gallery(photo)
            if not len(stored) or not len(look):
                nothing = np.zeros(len(look), np.float32)
                return look.points, look.turns, nothing, nothing > 0
            table = look.descriptors @ stored.descriptors.T
            nearest = table.argmax(axis=1)
            similarity = table[np.arange(len(look)), nearest]
            mutual = (similarity >= table.max(axis=0)[nearest]) & (similarity > self.floor)
            turns = look.turns * stored.turns[nearest].conj()
            self._partners[key] = stored.points[nearest], turns, similarity, mutual
        return self._partners[key]


def _rival_similarity(similarity: Floats, items: Array, floor: float) -> Floats:
    """How well each feature matches anyway. Frames, scale bars and captions match everything."""
    by_item = [similarity[items == item].max(axis=0) for item in set(items.tolist())]
    if len(by_item) < RIVAL_RANK:
        return np.full(similarity.shape[1], floor + 0.1, np.float32)
    return np.asarray(np.maximum(np.sort(by_item, axis=0)[-RIVAL_RANK], np.float32(floor)))


def _in_view(points: Points, poses: Points, fars: Points) -> Array:
    a, b, t = poses.T[:, :, None]
    shifted = points - t
    back = (a.conj() * shifted - b * shifted.conj()) / (np.abs(a) ** 2 - np.abs(b) ** 2 + 1e-9)
    x, y = back.real, back.imag
    return np.asarray((x > 0) & (y > 0) & (x < fars.real[:, None]) & (y < fars.imag[:, None]))
