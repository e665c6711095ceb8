"""Run the CNN on whichever engine was asked for, and on the CPU if that one cannot be trusted."""

import importlib.util
import logging
import platform
import queue
from collections.abc import Callable
from typing import Protocol

import cv2
import numpy as np

from cippus.arrays import Floats, unit
from cippus.errors import EngineError, cause, missing_extra
from cippus.model import Model
from cippus.photo import Pixels
from cippus.preset import Cascade, Precision

ENGINE_HELP = "auto, litert, onnx, litert:gpu, litert:DELEGATE.so or onnx:PROVIDER"
MIN_AGREEMENT = {"float": 0.99, "int8": 0.9}
Outputs = dict[str, Floats]

log = logging.getLogger("cippus")


class Engine(Protocol):
    def run(self, image: Floats) -> Outputs: ...

    def delegated(self) -> float | None:
        """The share of the graph's operations that the delegate took, where the engine tells."""


class Network:
    """A model's CNN. Threads that call it at the same time each get an engine of their own."""

    def __init__(
        self,
        model: Model,
        engine: str = "auto",
        threads: int = 1,
        precision: Precision | None = None,
    ) -> None:
        if threads < 1:
            raise EngineError(f"threads must be 1 or more, not {threads}")
        self._model, self._threads = model, threads
        self._idle: queue.SimpleQueue[tuple[str, Engine]] = queue.SimpleQueue()
        self.fallback: str | None = None  # why the engine asked for is not the one in use
        self.name = _fastest(model) if engine == "auto" else engine
        self.precision: Precision = precision or _usual_precision(model, self.name)
        if self.name.partition(":")[0] not in ("litert", "onnx"):
            raise EngineError(f"unknown engine {engine!r}; choose {ENGINE_HELP}")
        if model.preset.cnn is None:
            return
        try:
            opened = self._open(self.name)
            if ":" in self.name:
                self._check(opened)
            self._idle.put((self.name, opened))
        except EngineError as error:
            self._fall_back(self.name, error)

    def run(self, pixels: Pixels) -> Outputs:
        image = pixels[None].astype(np.float32)
        return self._with_engine(lambda engine: _finite(engine.run(image)))  # type: ignore[return-value]

    def delegated(self) -> float | None:
        return (
            self._with_engine(lambda engine: engine.delegated()) if self._model.preset.cnn else None
        )  # type: ignore[return-value]

    def _with_engine(self, call: Callable[[Engine], object]) -> object:
        try:
            name, engine = self._idle.get_nowait()
        except queue.Empty:
            name, engine = self.name, None
        try:
            engine = engine or self._open(name)
            result = call(engine)
        except Exception as error:  # each engine and driver has its own kinds
            self._fall_back(name, error)
            return self._with_engine(call)
        self._idle.put((name, engine))
        return result

    def _fall_back(self, failed: str, error: Exception) -> None:
        if ":" not in failed:
            raise EngineError(f"engine {failed}: {cause(error)}") from None
        self.name = _fastest(self._model)
        self.precision = _usual_precision(self._model, self.name)
        self.fallback = cause(error)
        log.warning("engine %s: %s; going on with %s on the CPU", failed, self.fallback, self.name)

    def _open(self, name: str) -> Engine:
        family, _, delegate = name.partition(":")
        member = f"{self.precision}.{'tflite' if family == 'litert' else 'onnx'}"
        if member not in self._model.graphs:
            raise EngineError(f"the pack has no {member} graph")
        try:
            module = importlib.import_module(f"cippus.engines.{family}")
            engine: Engine = module.open_engine(
                bytes(self._model.graphs[member]), delegate, self._threads
            )
        except ImportError as error:
            raise EngineError(
                missing_extra("webgpu" if delegate == "webgpu" else "onnx", error)
            ) from None
        except Exception as error:
            raise EngineError(cause(error)) from None
        return engine

    def _check(self, engine: Engine) -> None:
        reference = self._open(self.name.partition(":")[0])
        for pixels in reference_images(self._model):
            image = pixels[None].astype(np.float32)
            try:
                cosine = agreement(engine.run(image), reference.run(image))
            except Exception as error:
                raise EngineError(cause(error)) from None
            if not cosine >= MIN_AGREEMENT[self.precision]:
                raise EngineError(f"its outputs disagree with the CPU's (cosine {cosine:.3f})")


def agreement(outputs: Outputs, reference: Outputs) -> float:
    """The lowest cosine between corresponding outputs."""
    cosines = [unit(outputs[name].ravel()) @ unit(want.ravel()) for name, want in reference.items()]
    return float(np.min(cosines))


def reference_images(model: Model) -> list[Pixels]:
    """Seeded clouds with detail at every scale, in two shapes where the graph takes any."""
    assert model.preset.cnn
    side = model.preset.cnn.side
    random = np.random.default_rng(0)
    images = []
    for size in [(160, 128), (96, 144)] if isinstance(model.preset, Cascade) else [(side, side)]:
        octaves = [
            random.normal(size=(n, n, 1)) + random.normal(0, 0.3, (n, n, 3)) for n in (4, 9, 20, 45)
        ]
        cloud = np.sum(
            [cv2.resize(o, size, interpolation=cv2.INTER_CUBIC) for o in octaves], axis=0
        )
        images.append((118 + 30 * cloud).clip(0, 255).astype(np.uint8))
    return images


def _finite(outputs: Outputs) -> Outputs:
    if not all(np.isfinite(output).all() for output in outputs.values()):
        raise ValueError("the network gave numbers that are not finite")
    return outputs


def _usual_precision(model: Model, name: str) -> Precision:
    offered = model.preset.cnn.precisions if model.preset.cnn else ("float",)
    on_gpu = ":" in name and not name.endswith((".so", ".dylib", ".dll"))
    return "float" if on_gpu and "float" in offered else offered[0]


def _fastest(model: Model) -> str:
    """LiteRT, but for x86 without VNNI, where XNNPACK's int8 kernels are slower than float."""
    if not any(name.endswith(".tflite") for name in model.graphs):
        return "onnx"
    features = np._core._multiarray_umath.__cpu_features__  # type: ignore[attr-defined]
    slow_int8 = platform.machine() in ("x86_64", "AMD64") and not features.get("AVX512VNNI")
    return "onnx" if slow_int8 and importlib.util.find_spec("onnxruntime") else "litert"
