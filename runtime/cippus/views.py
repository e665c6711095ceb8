"""The images that the CNN sees: resized, cropped, turned or warped copies of a photo."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from cippus.arrays import Points
from cippus.geometry import Affine
from cippus.photo import Pixels, resize

MAX_ASPECT = 8.0
GRID = 16
MEAN_LEVEL, CONTRAST, MAX_GAIN = 118.0, 56.0, 4.0
BLANK_CONTRAST = 1.0


@dataclass(frozen=True)
class View:
    pixels: Pixels
    to_photo: Affine  # from the view's pixels to the photo's points

    def centres(self, rows: int, columns: int) -> Points:
        """Where the cells of a feature map lie in the photo."""
        height, width = self.pixels.shape[:2]
        x = (np.arange(columns) + 0.5) * (width / columns)
        y = (np.arange(rows) + 0.5) * (height / rows)
        return self.to_photo((x + 1j * y[:, None]).ravel()).astype(np.complex64)


def extent(width: float, height: float) -> complex:
    """A photo's far corner, in units of its side."""
    return complex(width, height) / math.sqrt(width * height)


def extent_of(pixels: Pixels) -> complex:
    return extent(pixels.shape[1], pixels.shape[0])


def whole_view(pixels: Pixels, side: int, *, zoom: float = 1.0, quarter_turns: int = 0) -> View:
    """The central `zoom` of the photo's width and height, turned anticlockwise."""
    height, width = pixels.shape[:2]
    left, top = int(width * (1 - zoom) / 2), int(height * (1 - zoom) / 2)
    crop = pixels[top : height - top, left : width - left]
    columns, rows = _canvas(extent_of(crop), side)
    photo_side = math.sqrt(width * height)
    to_photo = Affine.stretch(
        crop.shape[1] / columns / photo_side,
        crop.shape[0] / rows / photo_side,
        complex(left, top) / photo_side,
    )
    canvas = resize(crop, columns, rows)
    for _ in range(quarter_turns):
        to_photo = to_photo.after(Affine(1j, 0, canvas.shape[1]))
        canvas = np.asarray(cv2.rotate(canvas, cv2.ROTATE_90_COUNTERCLOCKWISE))
    return View(levelled(canvas), to_photo)


def aligned_view(pixels: Pixels, pose: Affine, gallery_extent: complex, side: int) -> View:
    """The part of the photo that shows a gallery photo, warped to lie as that one does."""
    seen = pose.inverse()(corners(extent_of(pixels)))
    xs, ys = seen.real.clip(0, gallery_extent.real), seen.imag.clip(0, gallery_extent.imag)
    size = complex(max(np.ptp(xs), 0.2), max(np.ptp(ys), 0.2))
    columns, rows = _canvas(size, side)
    to_photo = pose.after(
        Affine.stretch(size.real / columns, size.imag / rows, complex(xs.min(), ys.min()))
    )
    height, width = pixels.shape[:2]
    shrink = min(1.0, 1.25 / (to_photo.scale * math.sqrt(width * height)))
    source = resize(pixels, max(1, round(width * shrink)), max(1, round(height * shrink)))
    far = extent_of(pixels)
    to_source = (
        Affine.stretch(source.shape[1] / far.real, source.shape[0] / far.imag, -0.5 - 0.5j)
        .after(to_photo)
        .after(Affine(1, 0, 0.5 + 0.5j))  # OpenCV counts from pixel centres
    )
    canvas = cv2.warpAffine(
        source,
        to_source.matrix,
        (columns, rows),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return View(levelled(np.asarray(canvas)), to_photo)


def square_view(pixels: Pixels, side: int) -> Pixels:
    """The papers' input: the whole photo squashed to a square."""
    return resize(pixels, side, side)


def corners(far: complex) -> Points:
    return np.array([0, far.real, far, 1j * far.imag], np.complex64)


def levelled(pixels: Pixels) -> Pixels:
    """Bring brightness and contrast to one level, so that dim rooms and glare matter less."""
    means, deviations = cv2.meanStdDev(pixels)
    gain = min(CONTRAST / max(float(deviations.mean()), 1e-3), MAX_GAIN)
    offset = MEAN_LEVEL - gain * float(means.mean())
    return np.asarray(cv2.addWeighted(pixels, gain, pixels, 0, offset))


def is_blank(pixels: Pixels) -> bool:
    """True where nothing is left of the photo but smooth shading and sensor noise."""
    grey = cv2.cvtColor(resize(pixels, 64, 64), cv2.COLOR_RGB2GRAY).astype(np.float32)
    detail = cv2.GaussianBlur(grey, (0, 0), 1) - cv2.GaussianBlur(grey, (0, 0), 2)
    return float(np.abs(detail[4:-4, 4:-4]).max()) < BLANK_CONTRAST


def _canvas(size: complex, side: int) -> tuple[int, int]:
    stretch = math.sqrt(min(max(size.real / size.imag, 1 / MAX_ASPECT), MAX_ASPECT))
    columns = max(2, int(side * stretch / GRID + 0.5))
    rows = max(2, int(side / stretch / GRID + 0.5))
    return columns * GRID, rows * GRID
