"""What int8 and compression cost: top-1 beside a float CNN with a gallery that is kept whole."""

from pathlib import Path

import numpy as np

from benchmarks.sets import PhotoSet, argument_parser, load_sets, markdown
from cippus import Recognizer
from cippus.arrays import Array, Floats, unit
from cippus.cascade import Inquiry
from cippus.describe import Describer
from cippus.features import Features
from cippus.photo import read_photo
from cippus.preset import Cascade
from cippus.stopwatch import Stopwatch
from cippus.threads import serial_libraries
from cippus.views import extent_of, whole_view
from cippus.words import COUNT_POWER, KERNEL_POWER, QUERY_WORDS_PER_CELL

FLOAT_PRESET = """extends = "default"
cnn = { precisions = ["float"] }
corners = { stored = 500 }
"""
SIGN_COSINE = (2 / np.pi) ** 0.5  # of a vector with its signs; keeps similarities on their scale


class WholeGallery:
    """Every cell of every photo, and every word's residual, as floats."""

    def __init__(self, describer: Describer, preset: Cascade, files: list[Path]) -> None:
        self.vocabulary = describer.model.vocabulary
        self.photos: dict[int, tuple[Features, complex]] = {}
        shape = len(self.vocabulary.centroids), len(files), 64
        self.residuals, self.counts = np.zeros(shape, np.float32), np.zeros(len(files))
        for number, file in enumerate(files):
            pixels = read_photo(file).pixels
            views = [whole_view(pixels, side) for side in preset.cells.gallery_sides]
            cells = Features.joined([describer.sight(view, preset.cells).cells for view in views])
            words, residuals = self._residuals(cells, 1)
            self.residuals[words, number], self.counts[number] = residuals, len(words)
            cells.descriptors[:] *= SIGN_COSINE
            self.photos[number] = cells, extent_of(pixels)

    def word_scores(self, cells: Features) -> Array:
        words, residuals = self._residuals(cells, QUERY_WORDS_PER_CELL)
        cosines = np.array([self.residuals[w] @ r for w, r in zip(words, residuals, strict=True)])
        agreement = np.arcsin(cosines.clip(0, 1)) * 2 / np.pi  # what the signs estimate
        sums = (agreement**KERNEL_POWER).sum(axis=0)
        return np.asarray(sums / self.counts**COUNT_POWER / len(words) ** 0.5)

    def _residuals(self, cells: Features, per_cell: int) -> tuple[Array, Floats]:
        words, _, sums = self.vocabulary.residuals(cells.descriptors, per_cell)
        return words, unit(sums)


def uncompressed_top1(photos: PhotoSet, out: Path) -> float:
    (preset_file := out / "float.toml").write_text(FLOAT_PRESET)
    recognizer = Recognizer.open(photos.pack(str(preset_file), out))
    pack, preset = recognizer.pack, recognizer.pack.manifest.preset
    assert isinstance(preset, Cascade) and pack.photo_count == len(photos.gallery.photos)
    describer = Describer(pack.model, recognizer.network)
    gallery = WholeGallery(describer, preset, [photo.path for photo in photos.gallery.photos])

    def first(file: Path) -> str:
        pixels, everything = read_photo(file).pixels, np.ones(pack.photo_count, bool)
        inquiry = Inquiry(pack, preset, describer, pixels, everything, Stopwatch())
        inquiry.verifier._gallery = gallery.photos
        inquiry._word_scores = gallery.word_scores  # type: ignore[method-assign]
        for verdict in inquiry.verdicts():
            if verdict.confidence >= preset.rounds.sure:
                break
        return str(pack.items[pack.item_of[verdict.photos[verdict.leader]]])

    return float(np.mean([first(file) == item for file, item in photos.known]))


def packed_top1(photos: PhotoSet, out: Path) -> float:
    recognize = Recognizer.open(photos.pack("default", out)).recognize
    return float(np.mean([recognize(f).candidates[0].item == item for f, item in photos.known]))


def main() -> None:
    options = argument_parser(__doc__).parse_args()
    sets, rows = load_sets(options.photos), []
    for name, top1 in (("int8, packed", packed_top1), ("float, whole", uncompressed_top1)):
        with serial_libraries():
            values = [top1(photos, options.out) for photos in sets]
        rows.append([name, *(f"{value:.3f}" for value in [*values, np.mean(values)])])
    print(markdown(["top-1", *(photos.name for photos in sets), "mean"], rows))


if __name__ == "__main__":
    main()
