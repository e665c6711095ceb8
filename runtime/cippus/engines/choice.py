"""Names of engines, and which engine and precision to take when the user names none."""

import importlib.util
import platform
from dataclasses import dataclass
from pathlib import Path

from cippus.errors import EngineError
from cippus.model import Model
from cippus.preset import Precision

ENGINE_HELP = "auto, litert, onnx, litert:gpu, litert:DELEGATE.so or onnx:PROVIDER"
GRAPH_FORMATS = {"litert": "tflite", "onnx": "onnx"}
CPU_INFO = Path("/proc/cpuinfo")


@dataclass(frozen=True)
class Choice:
    family: str
    delegate: str  # empty for the family's own CPU kernels
    precision: Precision

    @property
    def name(self) -> str:
        return f"{self.family}:{self.delegate}" if self.delegate else self.family

    @property
    def graph(self) -> str:
        return f"{self.precision}.{GRAPH_FORMATS[self.family]}"


def choose(model: Model, engine: str, precision: Precision | None) -> Choice:
    family, _, delegate = engine.partition(":")
    if engine != "auto" and family not in GRAPH_FORMATS:
        raise EngineError(f"unknown engine {engine!r}; choose {ENGINE_HELP}")
    if precision is None:
        offered = model.preset.cnn.precisions if model.preset.cnn else ("float",)
        # GPUs compute in floating point, whereas delegate libraries mostly drive int8 NPUs.
        on_gpu = delegate == "gpu" or (family == "onnx" and delegate)
        precision = "float" if on_gpu and "float" in offered else offered[0]
    return Choice(_fastest(model, precision) if engine == "auto" else family, delegate, precision)


def cpu_features() -> list[str]:
    """The instruction set extensions that Linux lists; none elsewhere."""
    if not CPU_INFO.exists():
        return []
    with CPU_INFO.open(errors="replace") as lines:
        listed = next((line for line in lines if line.startswith(("flags", "Features"))), "")
    return listed.partition(":")[2].split()


def _fastest(model: Model, precision: Precision) -> str:
    """LiteRT, but for int8 on x86 without VNNI, where XNNPACK is slower than ONNX Runtime."""
    if f"{precision}.onnx" not in model.graphs:
        return "litert"
    if f"{precision}.tflite" not in model.graphs:
        return "onnx"
    x86 = platform.machine() in ("x86_64", "AMD64")
    slow = x86 and precision == "int8" and not {"avx_vnni", "avx512_vnni"} & set(cpu_features())
    return "onnx" if slow and importlib.util.find_spec("onnxruntime") else "litert"
