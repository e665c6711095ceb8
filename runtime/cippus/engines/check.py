"""Compare a delegate with the CPU before trusting it."""

import cv2
import numpy as np

from cippus.arrays import Floats, unit
from cippus.engines.base import Engine, Outputs
from cippus.errors import EngineError
from cippus.preset import Cascade, Precision, Preset

MIN_AGREEMENT = {"float": 0.99, "int8": 0.9}  # kernels round int8 differently, layer after layer


def check(engine: Engine, reference: Engine, preset: Preset, precision: Precision) -> None:
    for image in reference_images(preset):
        cosine = agreement(engine.run(image), reference.run(image))
        if not cosine >= MIN_AGREEMENT[precision]:
            raise EngineError(f"its outputs disagree with the CPU's (cosine {cosine:.3f})")
    if engine.delegated() == 0:
        raise EngineError(f"it took no part of the {precision} graph")


def agreement(outputs: Outputs, reference: Outputs) -> float:
    """The lowest cosine between corresponding outputs; 0 if their shapes differ."""
    if any(outputs[name].shape != want.shape for name, want in reference.items()):
        return 0.0
    cosines = [unit(outputs[name].ravel()) @ unit(want.ravel()) for name, want in reference.items()]
    return float(np.min(cosines))


def reference_images(preset: Preset) -> list[Floats]:
    """Seeded clouds with detail at every scale, in two shapes where the graph takes any."""
    assert preset.cnn
    side = preset.cnn.side
    random = np.random.default_rng(0)
    images = []
    for size in [(160, 128), (96, 144)] if isinstance(preset, Cascade) else [(side, side)]:
        octaves = [
            random.normal(size=(n, n, 1)) + random.normal(0, 0.3, (n, n, 3)) for n in (4, 9, 20, 45)
        ]
        cloud = np.sum([cv2.resize(o, size, interpolation=cv2.INTER_CUBIC) for o in octaves], 0)
        images.append((118 + 30 * cloud).clip(0, 255)[None].astype(np.float32))
    return images
