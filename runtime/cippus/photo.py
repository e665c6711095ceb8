"""Turn a file, bytes or an array into upright RGB pixels of a working size."""

import contextlib
import io
import math
import os
import threading
import warnings
from dataclasses import dataclass
from typing import Any, BinaryIO

import cv2
import numpy as np
import pillow_heif
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from cippus.errors import PhotoError, cause
from cippus.location import Position, exif_position

Pixels = NDArray[np.uint8]
Source = str | os.PathLike[str] | bytes | Pixels

FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "HEIF", "AVIF", "BMP", "GIF")
MAX_PIXELS = 300_000_000
MAX_FILE_BYTES = 2_000_000_000
WORKING_SIDE = 512  # photos are reduced by whole factors to no less than this side
_HUGE_PIXELS = 50_000_000
_one_huge_photo = threading.Lock()

pillow_heif.register_heif_opener()
# Pillow refuses at twice this figure, by default short of a 200-megapixel phone photo.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning, module="PIL")


@dataclass(frozen=True)
class Photo:
    pixels: Pixels  # (height, width, 3), reduced
    size: tuple[int, int]  # upright width and height before reduction
    position: Position | None = None


def read_photo(source: Source) -> Photo:
    if isinstance(source, np.ndarray):
        return _from_array(source)
    name = "photo bytes" if isinstance(source, bytes) else os.fspath(source)
    try:
        with io.BytesIO(source) if isinstance(source, bytes) else open(source, "rb") as file:
            return _decode(file)
    except UnidentifiedImageError:
        raise PhotoError(f"{name}: not a JPEG, PNG, WebP, TIFF or HEIC photo") from None
    except Image.DecompressionBombError:
        raise PhotoError(f"{name}: more than the limit of {MAX_PIXELS:,} pixels") from None
    except Exception as error:  # decoders raise many kinds on damaged files
        raise PhotoError(f"{name}: {cause(error)}") from None


def encode_jpeg(pixels: Pixels, longest: int, quality: int = 70) -> bytes:
    """A small JPEG without EXIF."""
    height, width = pixels.shape[:2]
    scale = min(1.0, longest / max(height, width))
    small = resize(pixels, max(1, round(width * scale)), max(1, round(height * scale)))
    file = io.BytesIO()
    Image.fromarray(small).save(file, "JPEG", quality=quality, optimize=True)
    return file.getvalue()


def resize(pixels: Pixels, width: int, height: int) -> Pixels:
    # OpenCV's area filter is fast only at whole factors, so halve first.
    while pixels.shape[1] >= 2 * width and pixels.shape[0] >= 2 * height:
        rows, columns = pixels.shape[0] // 2, pixels.shape[1] // 2
        even = pixels[: 2 * rows, : 2 * columns]
        pixels = np.asarray(cv2.resize(even, (columns, rows), interpolation=cv2.INTER_AREA))
    return np.asarray(cv2.resize(pixels, (width, height), interpolation=cv2.INTER_LINEAR))


def _decode(file: BinaryIO) -> Photo:
    if (length := file.seek(0, os.SEEK_END)) > MAX_FILE_BYTES:
        raise ValueError(f"{length:,} bytes is more than the limit of {MAX_FILE_BYTES:,}")
    if not length:
        raise ValueError("the file is empty")
    image: Image.Image = Image.open(file, formats=FORMATS)
    width, height = image.size
    if width * height > MAX_PIXELS:
        raise Image.DecompressionBombError
    factor = _reduction(width, height)
    image.draft(None, (max(1, width // factor), max(1, height // factor)))
    huge = image.width * image.height > _HUGE_PIXELS
    with _one_huge_photo if huge else contextlib.nullcontext():
        position = exif_position(image.getexif().get_ifd(ExifTags.IFD.GPSInfo))
        ImageOps.exif_transpose(image, in_place=True)
        if (image.width > image.height) != (width > height):
            width, height = height, width
        return Photo(_rgb(image), (width, height), position)


def _rgb(image: Image.Image) -> Pixels:
    if image.mode.startswith(("I", "F")):  # Pillow would clip deep grey at 255
        deep = _reduced(np.asarray(image, np.float32))
        peak = float(np.nanmax(deep))
        full = next((top for top in (1, 255, 4095, 65535) if peak <= top), peak)
        image = Image.fromarray(
            np.rint(np.nan_to_num(deep).clip(0) * (255 / full)).astype(np.uint8)
        )
    if image.has_transparency_data:
        image = image.convert("RGBA")
    elif image.mode not in ("RGB", "L"):
        image = image.convert("RGB")
    if (factor := _reduction(*image.size)) > 1:
        image = image.reduce(factor)
    if image.mode == "RGBA":  # the colours under transparent pixels are arbitrary
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def _from_array(array: Pixels) -> Photo:
    if array.dtype != np.uint8 or array.ndim != 3 or array.shape[2] != 3 or not array.size:
        raise PhotoError(
            f"a photo array must be uint8 RGB of shape (height, width, 3), "
            f"not {array.dtype} {array.shape}"
        )
    return Photo(_reduced(np.ascontiguousarray(array)), (array.shape[1], array.shape[0]))


def _reduced(array: NDArray[Any]) -> NDArray[Any]:
    height, width = array.shape[:2]
    factor = _reduction(width, height)
    size = max(1, width // factor), max(1, height // factor)
    return np.asarray(cv2.resize(array, size, interpolation=cv2.INTER_AREA))


def _reduction(width: int, height: int) -> int:
    return max(1, int(math.sqrt(width * height) / WORKING_SIDE))
