"""Local features, CNN cells and ORB corners alike, and the corners as a pack stores them."""

import math
from dataclasses import dataclass

import numpy as np

from cippus.arrays import Bytes, Floats, Indices, Points, from_code, to_code
from cippus.keypoints import Detected
from cippus.preset import Corners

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


def corners_record(corners: Features, far: complex) -> bytes:
    """For each corner: x and y, a byte each across the photo; a byte of angle; and a code."""
    angles = (np.angle(corners.turns) / (2 * math.pi) + 0.5 / 256) % 1
    shares = np.stack([corners.points.real / far.real, corners.points.imag / far.imag, angles], 1)
    places = (shares * 256).clip(0, 255).astype(np.uint8)
    return np.hstack([places, to_code(corners.descriptors)]).tobytes()


def stored_corners(record: Bytes, far: complex) -> Features:
    rows = record.reshape(-1, CORNER_BYTES)
    x, y = (rows[:, :2].T + np.float32(0.5)) / 256
    return Features(
        from_code(rows[:, 3:]),
        (x * far.real + 1j * far.imag * y).astype(np.complex64),
        _TURNS[rows[:, 2]],
        np.zeros(len(rows), np.float32),
    )
