"""LiteRT: XNNPACK, an external delegate library, or the GPU accelerator."""

import functools
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert import interpreter as litert

from cippus.arrays import Floats
from cippus.engines import Engine, Outputs
from cippus.engines.quiet import native_messages

GPU_SHAPES_KEPT = 24


def open_engine(graph: bytes, delegate: str, threads: int) -> Engine:
    return GpuEngine(graph) if delegate == "gpu" else InterpreterEngine(graph, delegate, threads)


class InterpreterEngine:
    def __init__(self, graph: bytes, library: str, threads: int) -> None:
        if library and not Path(library).is_file():
            raise ValueError(f"no delegate library at {library}")
        with native_messages():
            self._interpreter = litert.Interpreter(
                model_content=graph,
                num_threads=threads,
                experimental_delegates=[litert.load_delegate(library)] if library else None,
                # XNNPACK would take what the library leaves, and be counted as its work.
                experimental_op_resolver_type=litert.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
                if library
                else litert.OpResolverType.AUTO,
            )
            self._interpreter.allocate_tensors()
        self._runner = self._interpreter.get_signature_runner()

    def run(self, image: Floats) -> Outputs:
        return dict(self._runner(image=image))

    def delegated(self) -> float:
        operations = self._interpreter._get_ops_details()
        own = [op for op in operations if op["op_name"] != "DELEGATE"]
        producer = {int(tensor): op for op in own for tensor in op["outputs"]}
        taken = set()
        for partition in (op for op in operations if op["op_name"] == "DELEGATE"):
            pending, seen = list(partition["outputs"]), set(partition["inputs"])
            while pending:
                if (tensor := pending.pop()) not in seen and tensor in producer:
                    seen.add(tensor)
                    taken.add(producer[tensor]["index"])
                    pending += list(producer[tensor]["inputs"])
        return len(taken) / len(own)


class GpuEngine:
    """The GPU compiles its shaders for one shape of input, so each shape gets its own model."""

    def __init__(self, graph: bytes) -> None:
        self._graph = graph
        self._compiled = functools.lru_cache(GPU_SHAPES_KEPT)(self._compile)
        self._whole = True
        self.adapter = ""

    def _compile(self, shape: tuple[int, ...]) -> tuple[Any, list[Any], list[Any]]:
        from ai_edge_litert.compiled_model import CompiledModel
        from ai_edge_litert.hardware_accelerator import HardwareAccelerator

        try:
            with native_messages() as messages:
                accelerators = HardwareAccelerator.GPU | HardwareAccelerator.CPU
                model = CompiledModel.from_buffer(self._graph, hardware_accel=accelerators)
                model.resize_input_tensor(0, shape, strict=False)
                inputs, outputs = model.create_input_buffers(0), model.create_output_buffers(0)
        finally:
            adapters = [m.partition("Selected adapter: ")[2] for m in messages]
            self.adapter = next(filter(None, adapters), self.adapter)
            if not self.adapter:
                raise ValueError("no GPU adapter was found")
        self._whole &= model.is_fully_accelerated()
        return model, inputs, outputs

    def run(self, image: Floats) -> Outputs:
        model, inputs, outputs = self._compiled(image.shape)
        inputs[0].write(image)
        model.run_by_index(0, inputs, outputs)
        names = model.get_signature_by_index(0)["outputs"]
        shapes = [buffer.get_tensor_details()["shape"] for buffer in outputs]
        return {
            name: buffer.read(int(np.prod(shape)), np.float32).reshape(shape)
            for name, buffer, shape in zip(names, outputs, shapes, strict=True)
        }

    def delegated(self) -> float | None:
        return 1.0 if self._whole else None
