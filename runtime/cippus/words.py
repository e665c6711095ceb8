"""An inverted file of visual words: the aggregated selective match kernel of Tolias et al. 2013.

A photo's cells are assigned to their nearest words, and each word keeps the signs of its summed
residuals. A posting is one 64-bit number: 44 signs above a 20-bit photo index.
"""

import itertools
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cippus.arrays import Array, Floats, to_code

PHOTO_BITS = 20
SIGN_BITS = 64 - PHOTO_BITS
PHOTO_MASK = np.uint64((1 << PHOTO_BITS) - 1)
MAX_DISTANCE = 16  # more distant signs add next to nothing to a score
QUERY_WORDS_PER_CELL = 2
KERNEL_POWER = 3
COUNT_POWER = 0.35  # a photo's score is divided by its number of words in this power
WORD = np.dtype([("word", "<u2"), ("signs", "<u8")])

_BLOCK_POSTINGS = 1 << 15  # temporaries of this size stay in the cache
_KERNEL = (1 - 2 * np.arange(MAX_DISTANCE + 1) / SIGN_BITS) ** KERNEL_POWER


@dataclass(frozen=True)
class Vocabulary:
    centroids: Floats  # (words, 64)

    @cached_property
    def _offsets(self) -> Floats:
        return np.asarray((self.centroids**2).sum(axis=1) / 2)

    def aggregate(self, cells: Floats, per_cell: int) -> NDArray[np.void]:
        """The words of some cells, the most used first."""
        used, counts, sums = self.residuals(cells, per_cell)
        words = np.empty(len(used), WORD)
        words["word"], words["signs"] = used, to_code(sums).view(">u8")[:, 0] & ~PHOTO_MASK
        return words[np.argsort(-counts, kind="stable")]

    def residuals(self, cells: Floats, per_cell: int) -> tuple[Array, Array, Floats]:
        """The words in use, how many cells each has, and the sum of their offsets from it."""
        closeness = cells @ self.centroids.T
        closeness -= self._offsets
        nearest = np.empty((per_cell, len(cells)), np.intp)
        for choice in nearest:
            choice[:] = closeness.argmax(axis=1)
            closeness[np.arange(len(cells)), choice] = -np.inf
        order = np.argsort(nearest.ravel(), kind="stable")
        assigned = nearest.ravel()[order]
        used, starts, counts = np.unique(assigned, return_index=True, return_counts=True)
        residuals = cells[order % len(cells)] - self.centroids[assigned]
        return used, counts, np.add.reduceat(residuals, starts)


@dataclass(frozen=True)
class InvertedFile:
    postings: NDArray[np.uint64]  # grouped by word
    starts: NDArray[np.uint32]  # (words + 1,)
    counts: NDArray[np.uint16]  # words in each photo

    @staticmethod
    def of(words: NDArray[np.void], counts: Array, vocabulary_size: int) -> "InvertedFile":
        """Invert the words of all photos, given one photo after another."""
        postings = np.repeat(np.arange(len(counts), dtype=np.uint64), counts)
        postings |= words["signs"]
        starts = np.r_[0, np.bincount(words["word"], minlength=vocabulary_size).cumsum()]
        order = np.argsort(words["word"], kind="stable")
        return InvertedFile(postings[order], starts.astype(np.uint32), counts.astype(np.uint16))

    def by_photo(self) -> list[NDArray[np.void]]:
        words = np.empty(len(self.postings), WORD)
        words["word"] = np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))
        words["signs"] = self.postings & ~PHOTO_MASK
        order = np.argsort(self.postings & PHOTO_MASK, kind="stable")
        return np.split(words[order], self.counts.cumsum()[:-1])

    def scores(self, words: NDArray[np.void]) -> Array:
        """The similarity of a query to each photo."""
        begins, ends = self.starts[words["word"]], self.starts[words["word"] + 1]
        lists = [self.postings[b:e] for b, e in zip(begins.tolist(), ends.tolist(), strict=True)]
        lengths, close = ends - begins, []
        cuts = np.flatnonzero(np.diff(lengths.cumsum() // _BLOCK_POSTINGS)) + 1
        for first, last in itertools.pairwise([0, *cuts, len(words)]):
            differences = np.concatenate(lists[first:last])
            differences ^= np.repeat(words["signs"][first:last], lengths[first:last])
            close.append(differences.compress(_distances(differences) <= MAX_DISTANCE))
        hits = np.concatenate(close)
        photos = (hits & PHOTO_MASK).view(np.int64)
        sums = np.bincount(photos, _KERNEL.take(_distances(hits)), len(self.counts))
        return np.asarray(sums[: len(self.counts)] * self._scales / len(words) ** 0.5)

    @cached_property
    def _scales(self) -> Array:
        return np.asarray(np.maximum(self.counts, 1.0) ** -COUNT_POWER)


def _distances(differences: NDArray[np.uint64]) -> Array:
    return np.asarray(np.bitwise_count(differences >> PHOTO_BITS))
