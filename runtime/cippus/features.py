"""Local features, CNN cells and ORB corners alike: as a query has them, and as a pack stores them.

A stored feature is x and y, a byte each across the photo; a corner's angle, a byte; and a code.
"""

import math
from dataclasses import dataclass

import numpy as np

from cippus.arrays import Bytes, Floats, Indices, Points, from_code, to_code
from cippus.keypoints import Detected
from cippus.preset import Corners

CELL_BYTES = 2 + 8
CORNER_CODE_BYTES = 16  # ORB's first tests are its most telling
CORNER_BYTES = 3 + CORNER_CODE_BYTES

_TURNS = np.exp(2j * math.pi * np.arange(256) / 256).astype(np.complex64)


@dataclass(frozen=True)
class Features:
    descriptors: Floats  # (n, bits), of unit length
    points: Points
    turns: Points  # each feature's direction in the photo, of unit length
    tolerances: Floats  # how far from its place a match may land

    def __len__(self) -> int:
        return len(self.points)

    def take(self, chosen: Indices) -> "Features":
        return Features(*(values[chosen] for values in vars(self).values()))

    @staticmethod
    def joined(parts: "list[Features]") -> "Features":
        fields = zip(*(vars(part).values() for part in parts), strict=True)
        return Features(*map(np.concatenate, fields))


def corner_features(found: Detected, settings: Corners) -> Features:
    return Features(
        from_code(found.descriptors[:, :CORNER_CODE_BYTES]),
        found.points,
        np.exp(1j * found.angles).astype(np.complex64),
        np.full(len(found.points), settings.tolerance, np.float32),
    )


def to_records(features: Features, far: complex) -> bytes:
    columns = [features.points.real / far.real, features.points.imag / far.imag]
    if features.descriptors.shape[1] == 8 * CORNER_CODE_BYTES:
        columns.append((np.angle(features.turns) / (2 * math.pi) + 0.5 / 256) % 1)
    places = (np.stack(columns, axis=1) * 256).clip(0, 255).astype(np.uint8)
    return np.hstack([places, to_code(features.descriptors)]).tobytes()


def from_records(records: Bytes, far: complex) -> Features:
    x, y = (records[:, :2].T + np.float32(0.5)) / 256
    has_angle = records.shape[1] == CORNER_BYTES
    return Features(
        from_code(records[:, 2 + has_angle :]),
        (x * far.real + 1j * far.imag * y).astype(np.complex64),
        _TURNS[records[:, 2] * has_angle],
        np.zeros(len(records), np.float32),
    )
