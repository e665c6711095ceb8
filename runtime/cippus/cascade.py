"""The default method: take further views of the query until one candidate is proven."""

from collections.abc import Iterator

import numpy as np

from cippus.arrays import Array, Indices, best
from cippus.decide import Evidence, Verdict, judge
from cippus.describe import VECTOR_SCALE, Describer, Sighting
from cippus.features import Features, corner_features
from cippus.keypoints import detect
from cippus.pack import Pack
from cippus.photo import Pixels
from cippus.preset import Cascade
from cippus.search import byte_products, code_similarity, shortlist
from cippus.stopwatch import Stopwatch
from cippus.verify import Fit, Verifier
from cippus.views import View, aligned_view, whole_view
from cippus.words import QUERY_WORDS_PER_CELL

CELL_FLOOR = 0.35
VECTOR_WEIGHT = 0.3
NEARBY_FAVOUR = 0.2
FISHER_SHORTLIST = 4
LEADERS_KEPT = 3


class Inquiry:
    """One query's way through the rounds. Each round adds evidence and ends in a verdict."""

    def __init__(
        self,
        pack: Pack,
        preset: Cascade,
        describer: Describer,
        pixels: Pixels,
        remoteness: Array | None,
        clock: Stopwatch,
    ) -> None:
        self.pack, self.preset, self.describer = pack, preset, describer
        self.pixels, self.remoteness, self.clock = pixels, remoteness, clock
        self.cell_verifier = Verifier(pack, "cells", CELL_FLOOR)
        self.corner_verifier = Verifier(pack, "corners", preset.corners.floor)
        self.looks: list[Features] = []
        self.word_scores: list[Array] = []
        self.vector_scores = np.zeros(pack.photo_count)
        self.fisher_scores: Array | None = None
        self.corners: Features | None = None
        self.aligned: dict[int, Evidence] = {}
        self.aligned_looks: list[Features] = []
        self.leaders: Indices = np.empty(0, np.intp)

    def verdicts(self) -> Iterator[Verdict]:
        rounds = self.preset.rounds
        self._look_at_whole()
        yield self._weigh(rounds.first_shortlist)
        for look_further in (self._look_from_afar, self._look_closer_and_turned):
            look_further()
            yield (verdict := self._weigh(rounds.shortlist))
            if self._look_aligned(verdict):
                yield self._judge(verdict.photos, verdict.evidence, verdict.fits, verdict.retrieval)

    def _look_at_whole(self) -> None:
        sighting = self._sight(whole_view(self.pixels, self.preset.cnn.side))
        self._adopt(sighting.cells)
        with self.clock("search"):
            products = byte_products(self.pack.arrays["photos/vector"], sighting.vector)
            self.vector_scores = products / (VECTOR_SCALE * len(sighting.vector) ** 0.5)

    def _look_from_afar(self) -> None:
        """Small views show a close-up at the gallery's scale. ORB covers any rotation."""
        views = [whole_view(self.pixels, side) for side in self.preset.rounds.distant_sides]
        self._adopt(Features.joined([self._sight(view).cells for view in views]))
        if not self.preset.corners.stored:
            return
        with self.clock("orb"):
            found = detect(self.pixels, self.describer.model.corners)
            self.corners = corner_features(found, self.preset.corners)
        if self.preset.fisher and len(self.corners):
            with self.clock("fisher"):
                code = self.describer.fisher_code(found)
            with self.clock("search"):
                self.fisher_scores = code_similarity(self.pack.arrays["photos/fisher"], code)

    def _look_closer_and_turned(self) -> None:
        rounds = self.preset.rounds
        turned = [
            self._sight(whole_view(self.pixels, rounds.turned_side, quarter_turns=turns)).cells
            for turns in (1, 2, 3)
        ]
        scores = [self._word_scores(cells) for cells in turned]
        likeliest = int(np.argmax([each.max() for each in scores]))
        if scores[likeliest].max() > self.word_scores[-1].max():
            view = whole_view(self.pixels, self.preset.cnn.side, quarter_turns=likeliest + 1)
            self._adopt(Features.joined([turned[likeliest], self._sight(view).cells]))
        else:
            self._adopt(
                self._sight(whole_view(self.pixels, self.preset.cnn.side, zoom=rounds.zoom)).cells
            )

    def _look_aligned(self, verdict: Verdict) -> bool:
        """Warp the query onto the leader. The right one then matches cell for cell."""
        photo = int(verdict.photos[verdict.leader])
        fit = max(verdict.fits, key=lambda fit: float(fit.support[verdict.leader]))
        pose = fit.pose(verdict.leader)
        if not pose or photo in self.aligned or verdict.confidence < self.preset.rounds.promising:
            return False
        _, far = self.cell_verifier.gallery(photo)
        look = self._sight(
            aligned_view(self.pixels, pose, far, self.preset.cells.gallery_sides[0])
        ).cells
        self.aligned_looks.append(look)
        with self.clock("verify"):
            fit = self.cell_verifier.fit([look], self.leaders)
            row = self.leaders.tolist().index(photo)
            self.aligned[photo] = {k: v[row] for k, v in fit_evidence("aligned", fit).items()}
        return True

    def _sight(self, view: View) -> Sighting:
        with self.clock("cnn"):
            return self.describer.sight(view, self.preset.cells)

    def _adopt(self, cells: Features) -> None:
        self.looks.append(cells)
        self.word_scores.append(self._word_scores(cells))

    def _word_scores(self, cells: Features) -> Array:
        with self.clock("search"):
            vocabulary = self.describer.model.vocabulary
            words = vocabulary.aggregate(cells.descriptors, QUERY_WORDS_PER_CELL)
            return self.pack.inverted_file.scores(words)

    def _weigh(self, count: int) -> Verdict:
        item_of = self.pack.item_of
        with self.clock("search"):
            words = np.sqrt(np.mean(np.square(self.word_scores), axis=0))
            log_words = np.log(words + 1e-3)
            retrieval = log_words + VECTOR_WEIGHT * self.vector_scores
            if self.remoteness is not None:
                retrieval = retrieval - NEARBY_FAVOUR * self.remoteness[item_of]
            proposals = [self.leaders, shortlist(retrieval, item_of, count)]
            if self.fisher_scores is not None:
                proposals.append(shortlist(self.fisher_scores, item_of, FISHER_SHORTLIST))
            photos = np.unique(np.concatenate(proposals))
        with self.clock("verify"):
            fits = [self.cell_verifier.fit(self.looks, photos)]
            if self.corners:
                fits.append(self.corner_verifier.fit([self.corners], photos))
        zeros = np.zeros(len(photos))
        evidence = {
            "words": log_words[photos],
            "words_rel": log_words[photos] - np.log(words.mean() + 1e-3),
            "vector": self.vector_scores[photos],
            "fisher": zeros if self.fisher_scores is None else self.fisher_scores[photos],
            "second_round": zeros + (len(self.looks) > 1),
            "third_round": zeros + (len(self.looks) > 2),
            **fit_evidence("cell", fits[0]),
            **(
                {k: zeros for k in fit_evidence("corner", fits[0])}
                if len(fits) < 2
                else fit_evidence("corner", fits[1])
            ),
        }
        return self._judge(photos, evidence, tuple(fits), retrieval)

    def _judge(
        self, photos: Indices, evidence: Evidence, fits: tuple[Fit, ...], retrieval: Array
    ) -> Verdict:
        aligned = [self.aligned.get(photo, {}) for photo in photos.tolist()]
        evidence = evidence | {"aligned": np.array([float(bool(each)) for each in aligned])}
        for name in [k.replace("cell", "aligned") for k in evidence if k.startswith("cell")]:
            evidence[name] = np.array([each.get(name, 0.0) for each in aligned])
        items = self.pack.item_of[photos]
        remoteness = None if self.remoteness is None else self.remoteness[items]
        scores, leader, margin, confidence = judge(
            self.preset.decision, evidence, items, remoteness
        )
        self.leaders = photos[best(scores, 6)]
        return Verdict(photos, evidence, scores, leader, margin, confidence, fits, retrieval)


def fit_evidence(kind: str, fit: Fit) -> Evidence:
    n = np.maximum(fit.counts, 1)
    seen = fit.in_view.sum(axis=1)
    pts = fit.matches.gallery * fit.inliers
    mean = pts.sum(1) / n
    d = (fit.matches.gallery - mean[:, None]) * fit.inliers
    var, skew = (np.abs(d) ** 2).sum(1) / n, np.abs((d * d).sum(1)) / n
    return {
        f"{kind}_inliers": np.log1p(fit.counts),
        f"{kind}_support": np.log1p(fit.support),
        f"{kind}_density": np.sqrt(fit.counts / (seen + 20)),
        f"{kind}_sdensity": np.sqrt(fit.support / (seen + 20)),
        f"{kind}_share": fit.support / (fit.matches.weight.sum(1) + 0.5),
        f"{kind}_similarity": (fit.similarity * fit.inliers).sum(axis=1) / (n + 2),
        f"{kind}_strong": np.log1p(
            (np.maximum(fit.similarity - 0.6, 0) * fit.inliers).sum(axis=1) * 5
        ),
        f"{kind}_spread": np.sqrt(np.maximum(var - skew, 0)),
        f"{kind}_skew": np.abs(fit.poses[:, 1]) / (np.abs(fit.poses[:, 0]) + 1e-6),
        f"{kind}_scale": np.abs(np.log(np.abs(fit.poses[:, 0]) + 0.1)),
        f"{kind}_seen": seen / fit.in_view.shape[1],
    }
