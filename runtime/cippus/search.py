"""Scan the pack's memory-mapped codes, and choose the photos worth verifying."""

from collections import Counter

import numpy as np

from cippus.arrays import Array, Bytes, Floats, Indices, best

PHOTOS_PER_ITEM = 3  # so that an item with many photos leaves room for its rivals
_BLOCK_BYTES = 1 << 17  # temporaries of this size stay in the cache


def code_similarity(codes: Bytes, code: Bytes) -> Array:
    """The cosine of sign vectors, from their Hamming distance."""
    rows, words = codes.view(np.uint64), code.view(np.uint64)
    distances = [
        np.bitwise_count(block ^ words).sum(axis=1, dtype=np.uint32) for block in _blocks(rows)
    ]
    return np.asarray(1 - np.concatenate(distances) / (4 * len(code)))


def byte_products(rows: Bytes, vector: Floats) -> Array:
    return np.concatenate(
        [block.astype(np.float32) @ vector for block in _blocks(rows.view(np.int8))]
    )


def distances(rows: Bytes, vector: Floats) -> Array:
    """Euclidean distances, not squared, between unit vectors."""
    return np.asarray(np.sqrt(np.maximum(2 - 2 * (rows.view(np.float32) @ vector), 0)))


def shortlist(scores: Array, item_of: Array, count: int) -> Indices:
    taken: Counter[int] = Counter()
    chosen = []
    ranked = best(scores, 50 * count)
    for photo, item in zip(ranked.tolist(), item_of[ranked].tolist(), strict=True):
        taken[item] += 1
        if taken[item] <= min(PHOTOS_PER_ITEM, count // 2 or 1):
            chosen.append(photo)
        if len(chosen) == count:
            break
    return np.array(chosen, np.intp)


def _blocks(rows: Array) -> list[Array]:
    step = max(1, _BLOCK_BYTES // rows[0].nbytes)
    return [rows[start : start + step] for start in range(0, len(rows), step)]
