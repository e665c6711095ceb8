"""Inference engines: LiteRT and ONNX Runtime, on the CPU or through a checked delegate."""

import os

from cippus.engines.base import Outputs
from cippus.engines.check import MIN_AGREEMENT, agreement
from cippus.engines.choice import ENGINE_HELP
from cippus.engines.network import Network

__all__ = ["ENGINE_HELP", "MIN_AGREEMENT", "Network", "Outputs", "agreement"]

# ONNX Runtime reports to Microsoft as it is imported, unless this is set by then.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
