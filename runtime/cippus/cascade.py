"""The default method: take further looks at the query until one candidate is proven."""

from collections.abc import Iterator

import numpy as np

from cippus.arrays import Array, Indices, best, unit
from cippus.decide import Verdict, judge
from cippus.describe import Describer, Sighting
from cippus.evidence import Findings
from cippus.features import Features, corner_features
from cippus.keypoints import detect
from cippus.pack import Pack
from cippus.photo import Pixels
from cippus.preset import Cascade
from cippus.search import code_similarity, prominence, shortlist
from cippus.stopwatch import Stopwatch
from cippus.verify import Verifier
from cippus.views import View, aligned_view, whole_view

CELL_FLOOR = 0.35
CORNER_WORTH = 3.0  # ORB matches by chance far less often than cells do


class Inquiry:
    """One query's way through the rounds. Each round adds evidence and ends in a verdict."""

    def __init__(
        self,
        pack: Pack,
        preset: Cascade,
        describer: Describer,
        pixels: Pixels,
        present: Array,  # for each gallery photo, whether it takes part
        clock: Stopwatch,
    ) -> None:
        self.pack, self.preset, self.describer = pack, preset, describer
        self.pixels, self.present, self.clock = pixels, present, clock
        self.rounds = preset.rounds
        decoys = list(pack.model.arrays["words.decoys"])
        self.verifier = Verifier(pack, "cells", CELL_FLOOR, decoys=decoys)
        self.findings = Findings(pack, present)
        self.near_sightings: list[Sighting] = []
        self.leaders: Indices = np.empty(0, np.intp)

    def verdicts(self) -> Iterator[Verdict]:
        rounds = [self._look_at_whole, self._look_closer, self._look_from_afar, self._look_turned]
        for look in rounds + [self._look_at_corners] * bool(self.preset.corners.stored):
            look()
            yield (verdict := self._verdict())
            if self._look_aligned(verdict):
                yield self._verdict()

    def _look_at_whole(self) -> None:
        self.near_sightings.append(self._sight_whole(self.preset.cnn.side))
        self._search(self.near_sightings[-1:], self.rounds.shortlist)

    def _look_closer(self) -> None:
        """For an object that is a small part of the frame."""
        self.near_sightings.append(self._sight_whole(self.rounds.zoom_side, self.rounds.zoom))
        self._search(self.near_sightings[-1:], self.rounds.short_shortlist)

    def _look_from_afar(self) -> None:
        """Small views show a close-up at the gallery's scale."""
        self._search(list(map(self._sight_whole, self.rounds.distant_sides)), self.rounds.shortlist)

    def _look_turned(self) -> None:
        """A linear map predicts a cell's descriptor after a quarter turn, at no CNN pass."""
        with self.clock("search"):
            cells = Features.joined([each.stronger_half() for each in self.near_sightings])
            turned = [
                Features(
                    unit(cells.descriptors @ matrix),
                    cells.points,
                    cells.turns * 1j**n,
                    cells.tolerances,
                )
                for n, matrix in enumerate(self.describer.model.arrays["words.turns"], 1)
            ]
            scores = np.stack([self._word_scores(each) for each in turned])
            photos = self._propose(scores.max(axis=0), self.rounds.short_shortlist)
        with self.clock("verify"):
            looks = [turned[n] for n in scores[:, photos].argmax(axis=0)]
            self.findings.turned.append(self.verifier.fit_each(looks, photos))

    def _look_at_corners(self) -> None:
        """ORB holds at any angle, and on print and paint it is the sharper test."""
        settings, count = self.preset.corners, self.rounds.short_shortlist
        with self.clock("orb"):
            found = detect(self.pixels, self.describer.model.corners)
            corners = corner_features(found, settings)
        proposals = [self.leaders, self._shortlist(self.findings.retrieval, count)]
        if self.preset.fisher and len(corners):
            with self.clock("fisher"):
                code = self.describer.fisher_code(found)
            with self.clock("search"):
                scores = code_similarity(self.pack.arrays["photos/fisher"], code)
                proposals.append(self._shortlist(scores, count))
        with self.clock("verify"):
            verifier = Verifier(self.pack, "corners", settings.floor, CORNER_WORTH)
            self.findings.corners.append(verifier.fit(corners, np.unique(np.hstack(proposals))))

    def _look_aligned(self, verdict: Verdict) -> bool:
        """Warp the query onto the leader. The right one then matches cell for cell."""
        photo, tried = int(verdict.photos[verdict.leader]), self.findings.aligned
        fit, row = verdict.best_fit()
        if (
            verdict.confidence < self.rounds.promising
            or len(tried) == self.rounds.alignments
            or any(each.photos[0] == photo for each in tried)
            or not (pose := fit.pose(row))
        ):
            return False
        _, far = self.verifier.gallery(photo)
        sides = self.preset.cells.gallery_sides
        with self.clock("cnn"):
            view = aligned_view(self.pixels, pose, far, sides, self.rounds.aligned_side)
            cells = self._sight(view).cells
        with self.clock("verify"):
            photos = np.r_[photo, self.leaders[self.leaders != photo]]
            tried.append(self.verifier.fit(cells, photos))
        return True

    def _sight_whole(self, side: int, zoom: float = 1.0) -> Sighting:
        with self.clock("cnn"):
            return self._sight(whole_view(self.pixels, side, zoom))

    def _sight(self, view: View) -> Sighting:
        return self.describer.sight(view, self.preset.cells)

    def _search(self, sightings: list[Sighting], count: int) -> None:
        with self.clock("search"):
            cells = Features.joined([each.cells for each in sightings])
            self.findings.vectors.append(sightings[0].vector)
            photos = np.union1d(self.leaders, self._propose(self._word_scores(cells), count))
        with self.clock("verify"):
            self.findings.upright.append(self.verifier.fit(cells, photos))

    def _word_scores(self, cells: Features) -> Array:
        words, masks = self.describer.model.vocabulary.query_words(cells.descriptors)
        return self.pack.inverted_file.scores(words, masks)

    def _propose(self, word_scores: Array, count: int) -> Indices:
        """The best photos by this look and by all looks so far, in equal parts."""
        own = self.findings.add_words(prominence(word_scores, self.pack.item_of))
        return self._shortlist((own + self.findings.retrieval) / 2, count)

    def _shortlist(self, scores: Array, count: int) -> Indices:
        return shortlist(np.where(self.present, scores, -np.inf), self.pack.item_of, count)

    def _verdict(self) -> Verdict:
        with self.clock("verify"):
            photos, evidence = self.findings.evidence()
            items = self.pack.item_of[photos]
            scores, leader, margin, confidence = judge(self.preset.decision, evidence, items)
            self.leaders = photos[best(scores, self.rounds.leaders)]
        fits, retrieval = self.findings.fits, self.findings.retrieval
        return Verdict(photos, evidence, scores, leader, margin, confidence, fits, retrieval)
