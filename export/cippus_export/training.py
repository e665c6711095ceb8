"""Train a model, or reuse one that was trained on nearly the same photos."""

import io
import logging
from collections.abc import Mapping
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace

from cippus.describe import read_gallery_photo
from cippus.errors import CippusError, PhotoError
from cippus.model import Model
from cippus.pack import Pack
from cippus.preset import Cascade, Preset
from cippus_export.cache import cache_path, cached, weights_key
from cippus_export.progress import in_parallel

MIN_OVERLAP = 0.8  # shared photos, of all that the model was trained for and all that there are now

log = logging.getLogger("cippus")


class _Saved(msgspec.Struct):
    graphs: dict[str, bytes]
    arrays: bytes


class _Origin(msgspec.Struct):
    recipe: str
    digests: frozenset[str]


def trained_model(preset: Preset, photos: Mapping[str, Path], replaced: Path | None) -> Model:
    """`photos` maps digests to files. `replaced` is the pack whose model may serve again."""
    recipe = msgspec.json.encode(
        [_portable(preset), preset.cnn and weights_key(preset.cnn.model)]
    ).decode()
    if replaced and (model := _still_fitting(replaced, recipe, frozenset(photos))):
        return model
    digests = sorted(photos)  # an order that is random, and the same for the same photos
    content = cached(
        "models", [recipe, digests], lambda: _train(preset, [photos[d] for d in digests])
    )
    saved = msgspec.msgpack.decode(content, type=_Saved)
    model = Model(_portable(preset), saved.graphs, dict(np.load(io.BytesIO(saved.arrays))))
    cached(
        "origins", model.digest, lambda: msgspec.json.encode(_Origin(recipe, frozenset(digests)))
    )
    return model


def _still_fitting(path: Path, recipe: str, digests: frozenset[str]) -> Model | None:
    try:
        model = Pack.open(path).model
        origin = msgspec.json.decode(cache_path("origins", model.digest).read_bytes(), type=_Origin)
    except (CippusError, OSError):
        return None
    if origin.recipe != recipe or len(origin.digests & digests) < MIN_OVERLAP * len(
        origin.digests | digests
    ):
        return None
    if origin.digests != digests:
        log.info("Few photos changed, so the trained model is kept; --retrain trains it again")
    return model


def _train(preset: Preset, photos: list[Path]) -> bytes:
    if isinstance(preset, Cascade):
        from cippus_export.train_cascade import MAX_SAMPLES, train_cascade

        model = train_cascade(preset, _usable(photos, MAX_SAMPLES))
    else:
        from cippus_export.train_fusion import train_fusion

        model = train_fusion(preset, _usable(photos, len(photos)))
    arrays = io.BytesIO()
    np.savez(arrays, allow_pickle=False, **model.arrays)
    graphs = {name: bytes(graph) for name, graph in model.graphs.items()}
    return msgspec.msgpack.encode(_Saved(graphs, arrays.getvalue()))


def _usable(photos: list[Path], count: int) -> list[Path]:
    def fault(path: Path) -> PhotoError | None:
        try:
            read_gallery_photo(path)
        except PhotoError as error:
            return error
        return None

    usable, faults = [], []
    for path, error in zip(photos, in_parallel(fault, photos, "Checking"), strict=True):
        faults += [error] if error else []
        usable += [] if error else [path]
        if len(usable) == count:
            break
    if not usable:
        raise CippusError(
            f"the gallery is empty: no photo can be used{f' ({faults[0]})' if faults else ''}"
        )
    return usable


def _portable(preset: Preset) -> Preset:
    """A pack names local weights by their folder or file alone, never by their path."""
    if preset.cnn and Path(preset.cnn.model).exists():
        return replace(preset, cnn=replace(preset.cnn, model=Path(preset.cnn.model).resolve().name))
    return preset
