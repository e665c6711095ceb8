"""LiteRT's GPU accelerator: WebGPU on Vulkan, Metal or Direct3D."""

import functools
import math
import re
from typing import Any

import numpy as np
from ai_edge_litert.compiled_model import CompiledModel
from ai_edge_litert.environment import Environment
from ai_edge_litert.hardware_accelerator import HardwareAccelerator

from cippus.arrays import Floats
from cippus.engines.base import Outputs
from cippus.engines.quiet import native_messages
from cippus.errors import EngineError

SHAPES_KEPT = 16


class GpuEngine:
    """The GPU compiles its shaders for one shape of input, so each shape gets its own model."""

    def __init__(self, graph: bytes) -> None:
        self._graph = graph
        self._compiled = functools.lru_cache(SHAPES_KEPT)(self._compile)
        try:
            with native_messages() as messages:
                self._environment = Environment.create()
                self._whole = bool(self._model().is_fully_accelerated())
        finally:  # without an adapter, LiteRT either raises a bare status or runs on the CPU
            if not (adapter := re.search("Selected adapter: (.*)", "\n".join(messages))):
                raise EngineError("no GPU adapter was found")
        self.adapter = adapter[1]

    def run(self, image: Floats) -> Outputs:
        model, inputs, outputs = self._compiled(image.shape)
        inputs[0].write(image)
        model.run_by_index(0, inputs, outputs)
        names = model.get_signature_by_index(0)["outputs"]
        shapes = [buffer.get_tensor_details()["shape"] for buffer in outputs]
        return {
            name: buffer.read(math.prod(shape), np.float32).reshape(shape)
            for name, buffer, shape in zip(names, outputs, shapes, strict=True)
        }

    def delegated(self) -> float | None:
        return 1.0 if self._whole else None

    def _model(self) -> Any:
        accelerators = HardwareAccelerator.GPU | HardwareAccelerator.CPU
        return CompiledModel.from_buffer(self._graph, accelerators, self._environment)

    def _compile(self, shape: tuple[int, ...]) -> tuple[Any, list[Any], list[Any]]:
        with native_messages():
            model = self._model()
            model.resize_input_tensor(0, shape, strict=False)
            return model, model.create_input_buffers(0), model.create_output_buffers(0)
