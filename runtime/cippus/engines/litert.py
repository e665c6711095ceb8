"""LiteRT: XNNPACK, an external delegate library, or the GPU accelerator."""

from pathlib import Path

from ai_edge_litert import interpreter as litert

from cippus.arrays import Floats
from cippus.engines.base import Engine, Outputs
from cippus.engines.quiet import native_messages
from cippus.errors import EngineError


def open_engine(graph: bytes, delegate: str, threads: int) -> Engine:
    if delegate == "gpu":
        from cippus.engines.litert_gpu import GpuEngine

        return GpuEngine(graph)
    return InterpreterEngine(graph, delegate, threads)


class InterpreterEngine:
    adapter = ""

    def __init__(self, graph: bytes, library: str, threads: int) -> None:
        if library and not Path(library).is_file():
            raise EngineError(f"no delegate library at {library}")
        # XNNPACK would take what a library leaves, and be counted as its work.
        kinds = litert.OpResolverType
        resolver = kinds.BUILTIN_WITHOUT_DEFAULT_DELEGATES if library else kinds.AUTO
        with native_messages():
            # Given a bare name, the loader would search the system's folders instead.
            delegates = [litert.load_delegate(str(Path(library).resolve()))] if library else None
            self._interpreter = litert.Interpreter(
                model_content=graph,
                num_threads=threads,
                experimental_delegates=delegates,
                experimental_op_resolver_type=resolver,
            )
            self._interpreter.allocate_tensors()
        self._runner = self._interpreter.get_signature_runner()

    def run(self, image: Floats) -> Outputs:
        return dict(self._runner(image=image))

    def delegated(self) -> float:
        """LiteRT keeps replaced operations listed, so walk each partition back to its inputs."""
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
