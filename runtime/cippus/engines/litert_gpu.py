"""LiteRT's GPU accelerator: WebGPU on Vulkan, Metal or Direct3D."""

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
from cippus.engines.shapes import RunnerPool
from cippus.errors import EngineError

_SPLIT = r"(\d+) operations will run on the GPU, and the remaining (\d+)"


class GpuEngine:
    """LiteRT names its adapter, and the operations that it leaves, only in its log."""

    def __init__(self, graph: bytes) -> None:
        try:
            with native_messages(stdout=True) as messages:
                environment = Environment.create()
                first = GpuRunner(graph, environment)
        finally:  # without an adapter, LiteRT either raises a bare status or runs on the CPU
            log = "\n".join(messages)
            if not (adapter := re.search("Selected adapter: (.*)", log)):
                raise EngineError("no GPU adapter was found")
        self.adapter = adapter[1]
        self._share = float(first.model.is_fully_accelerated())
        if split := re.search(_SPLIT, log):
            self._share = int(split[1]) / (int(split[1]) + int(split[2]))

        def another() -> GpuRunner:
            with native_messages():
                return GpuRunner(graph, environment)

        self._pool = RunnerPool(first, another)

    def run(self, image: Floats) -> Outputs:
        return self._pool.run(image)

    def delegated(self) -> float:
        return self._share


class GpuRunner:
    def __init__(self, graph: bytes, environment: Any) -> None:
        accelerators = HardwareAccelerator.GPU | HardwareAccelerator.CPU
        self.model = CompiledModel.from_buffer(graph, accelerators, environment)
        self._names = self.model.get_signature_by_index(0)["outputs"]
        self._shape: tuple[int, ...] = ()

    def __call__(self, image: Floats) -> Outputs:
        if image.shape == self._shape:
            return self._run(image)
        with native_messages():
            self.model.resize_input_tensor(0, image.shape, strict=False)
            self._inputs = self.model.create_input_buffers(0)
            self._outputs = self.model.create_output_buffers(0)
            self._shape = image.shape
            return self._run(image)

    def _run(self, image: Floats) -> Outputs:
        self._inputs[0].write(image)
        self.model.run_by_index(0, self._inputs, self._outputs)
        return dict(zip(self._names, map(_contents, self._outputs), strict=True))


def _contents(buffer: Any) -> Floats:
    shape = buffer.get_tensor_details()["shape"]
    return np.reshape(buffer.read(math.prod(shape), np.float32), shape)
