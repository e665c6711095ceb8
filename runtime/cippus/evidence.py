"""Gather what a cascade's looks have found, as the figures that a decision weighs."""

from collections.abc import Callable, Sequence

import numpy as np

from cippus.arrays import Array, Floats, Indices
from cippus.decide import Evidence
from cippus.describe import VECTOR_SCALE
from cippus.pack import Pack
from cippus.verify import Fit

WORDS_POWER = 3  # looks are averaged in this power, so that one clear look can carry a photo
WORDS_FLOOR = 0.01
CHANCE_CORNERS = 3  # any pose finds this many
MANY_ITEMS = 50  # with fewer, a stranger has few rivals to share its likeness with


class Findings:
    def __init__(self, pack: Pack) -> None:
        self.pack = pack
        self.vectors: list[Floats] = []
        self.upright: list[Fit] = []
        self.turned: list[Fit] = []
        self.corners: list[Fit] = []
        self.aligned: list[Fit] = []  # the photo that the view was aligned with comes first
        self._looks = 0
        self._powers = self._retrieval = np.zeros(pack.photo_count, np.float32)

    @property
    def fits(self) -> tuple[Fit, ...]:
        return (*self.upright, *self.turned, *self.aligned, *self.corners)

    def add_words(self, prominence: Array) -> Array:
        """Count one more look, and return its own scores on the scale of `retrieval`."""
        floored = prominence.astype(np.float32) + WORDS_FLOOR
        own = np.log(floored)
        self._looks += 1
        self._powers = self._powers + np.exp(WORDS_POWER * own)
        self._retrieval = np.log(self._powers / self._looks) / WORDS_POWER
        return np.asarray(own)

    def retrieval(self) -> Array:
        """Each gallery photo's score by the words of all looks."""
        return self._retrieval

    def evidence(self) -> tuple[Indices, Evidence]:
        """Every photo that has been verified, and its figures. docs/method.md explains them."""
        photos = np.unique(np.concatenate([fit.photos for fit in self.fits]))

        def most(fits: Sequence[Fit], measure: Callable[[Fit], Array]) -> Array:
            values = np.zeros(len(photos))
            for fit in fits:
                rows = photos.searchsorted(fit.photos)
                values[rows] = np.maximum(values[rows], measure(fit))
            return values

        cells = self.upright + self.turned + self.aligned
        stored = self.pack.arrays["photos/vector"][photos].view(np.int8)
        products = stored.astype(np.float32) @ np.transpose(self.vectors)
        corner_inliers = most(self.corners, lambda fit: fit.counts)
        everyone = np.ones(len(photos))
        sup = lambda fit: fit.support
        return photos, {
            "words": self._retrieval[photos],
            "vector": products.max(axis=1) / (VECTOR_SCALE * stored.shape[1] ** 0.5),
            "support": np.log1p(most(cells, sup) + most(self.corners, sup)),
            "corners": np.log(np.maximum(corner_inliers / CHANCE_CORNERS, 1)),
            "turned": np.log1p(most(self.turned, sup)),
            "aligned": np.isin(photos, [fit.photos[0] for fit in self.aligned]) * everyone,
            "looks": np.log(self._looks) * everyone,
            "few_items": np.log(max(MANY_ITEMS / len(self.pack.items), 1)) * everyone,
            "x_cellsupport": np.log1p(most(cells, sup)),
            "x_upright": np.log1p(most(self.upright, sup)),
            "x_aligned": np.log1p(most(self.aligned, lambda f: f.support * (f.photos == f.photos[0]))),
            "x_inliers": np.log1p(most(cells, lambda f: f.counts)),
            "x_share": most(cells, lambda f: f.support / (f.matches.weight.sum(1) + 0.5)),
            "x_sim": most(cells, lambda f: (f.similarity * f.inliers).sum(1) / (f.counts + 3)),
            "x_strong": np.log1p(most(cells, lambda f: (np.maximum(f.similarity - 0.55, 0) * f.inliers).sum(1))),
            "x_vstrong": np.log1p(most(cells, lambda f: (np.maximum(f.similarity - 0.65, 0) * f.inliers).sum(1))),
            "x_cover": most(cells, lambda f: f.counts / (f.inliers.shape[1] + 30)),
            "x_alcover": most(self.aligned, lambda f: f.counts / (f.inliers.shape[1] + 30) * (f.photos == f.photos[0])),
            "x_orb": len(self.corners) * everyone,
            "x_sum": np.log1p(sum(most([f], sup) for f in self.fits)),
            "x_few": (len(self.pack.items) < 3) * everyone,
            "x_items": np.log(len(self.pack.items)) * everyone,
        }
