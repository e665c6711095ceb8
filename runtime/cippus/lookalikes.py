"""Pairs of gallery photos, of different items, whose stored features match in geometry."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from tqdm import tqdm

from cippus.arrays import Array, best
from cippus.cascade import CELL_FLOOR
from cippus.pack import Pack
from cippus.preset import Cascade
from cippus.threads import serial_libraries
from cippus.verify import Verifier

RIVALS = 3
MIN_OVERLAP = 0.1  # about the median for two photos of one inscription
MIN_MATCHES = 12


@dataclass(frozen=True)
class Lookalike:
    photos: tuple[int, int]
    overlap: float  # the share of one photo's features that match the other's in geometry


def lookalikes(pack: Pack) -> list[Lookalike]:
    """The most alike first. Each photo is verified against its nearest among other items."""
    found: list[Lookalike] = []
    progress = tqdm(
        _similarities(pack),
        total=pack.photo_count,
        unit="photo",
        delay=2,
        leave=False,
        disable=None,
    )
    with serial_libraries():
        for photo, scores in enumerate(progress):
            scores[pack.item_of == pack.item_of[photo]] = -np.inf
            rivals = best(scores, RIVALS)
            if len(rivals := rivals[np.isfinite(scores[rivals])]):
                found += _verified(pack, photo, rivals)
    return sorted(found, key=lambda pair: -pair.overlap)


def _similarities(pack: Pack) -> Iterator[Array]:
    """Of each photo to all."""
    if isinstance(pack.manifest.preset, Cascade):
        for words in pack.inverted_file.by_photo():
            yield pack.inverted_file.scores(words)
    else:
        parts = [pack.arrays[f"photos/{name}"].view(np.float32) for name in ("vector", "fisher")]
        for photo in range(pack.photo_count):
            yield np.sum([part @ part[photo] for part in parts], axis=0)


def _verified(pack: Pack, photo: int, rivals: Array) -> list[Lookalike]:
    preset = pack.manifest.preset
    if isinstance(preset, Cascade):
        verifier = Verifier(pack, "cells", CELL_FLOOR)
        tolerance = preset.cells.tolerance * preset.cells.stride / preset.cnn.side
    else:
        verifier = Verifier(pack, "corners", preset.corners.floor)
        tolerance = preset.corners.tolerance
    stored, _ = verifier.gallery(photo)
    if len(stored) < MIN_MATCHES:
        return []
    query = replace(stored, tolerances=np.full(len(stored), tolerance, np.float32))
    counts = verifier.fit([query], rivals).counts
    return [
        Lookalike((min(photo, rival), max(photo, rival)), count / len(stored))
        for rival, count in zip(rivals.tolist(), counts.tolist(), strict=True)
        if count >= max(MIN_MATCHES, MIN_OVERLAP * len(stored))
    ]
