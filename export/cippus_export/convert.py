"""Convert a CNN to ONNX and TFLite, and quantise it.

Conversion is slow and needs PyTorch, so it is done once with placeholder projections and cached.
A build writes its own projections over the placeholders.
"""

import contextlib
import io
import logging
import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cippus.arrays import Floats
from cippus.engines.quiet import native_messages
from cippus.photo import Pixels
from cippus.preset import Cascade, Preset
from cippus_export.cache import cached, weights_key

FLOAT_TAIL = "FloatTail"

log = logging.getLogger("cippus")


def device_graphs(
    preset: Preset, projections: Mapping[str, Floats], calibration: Sequence[Pixels]
) -> dict[str, bytes]:
    """The graphs that a pack holds, by their names in it."""
    assert preset.cnn
    images = [pixels[None].astype(np.float32) for pixels in calibration]
    graphs = {}
    for kind, int8, half in (
        ("onnx", _int8_onnx, _half_onnx),
        ("tflite", _int8_tflite, _half_tflite),
    ):
        graph = float_graph(preset, kind, projections)
        with _silence():
            for precision in preset.cnn.precisions:
                graphs[f"{precision}.{kind}"] = (
                    int8(graph, images) if precision == "int8" else half(graph)
                )
    return graphs


def float_graph(preset: Preset, kind: str, projections: Mapping[str, Floats]) -> bytes:
    """`kind` is "onnx" or "tflite"."""
    assert preset.cnn
    random = np.random.default_rng(0)
    placeholders = {
        name: random.standard_normal(projections[name].shape, np.float32)
        for name in sorted(projections)
    }
    centring = preset.cells.centring if isinstance(preset, Cascade) else None
    shapes = {name: array.shape for name, array in placeholders.items()}
    key = [
        kind,
        weights_key(preset.cnn.model),
        preset.cnn.layers,
        preset.cnn.side,
        centring,
        shapes,
    ]
    graph = cached("graphs", key, lambda: _converted(preset, kind, placeholders))
    for name, placeholder in placeholders.items():
        if graph.count(placeholder.tobytes()) != 1:
            raise RuntimeError(f"the {kind} converter rearranged {name}")
        graph = graph.replace(placeholder.tobytes(), projections[name].astype(np.float32).tobytes())
    return graph


def _converted(preset: Preset, kind: str, projections: Mapping[str, Floats]) -> bytes:
    assert preset.cnn
    log.info("Converting %s to %s; this is done once", Path(preset.cnn.model).name, kind)
    with _silence():
        import torch

        from cippus_export.graph import cnn_graph

        graph = cnn_graph(preset, projections)
        image = torch.zeros(1, preset.cnn.side, preset.cnn.side, 3)
        if kind == "tflite":
            import litert_torch

            return bytes(
                litert_torch.convert(graph, sample_kwargs={"image": image}).model_content()
            )
        any_size = {"image": {1: torch.export.Dim.DYNAMIC, 2: torch.export.Dim.DYNAMIC}}
        program = torch.onnx.export(
            graph,
            (image,),
            input_names=["image"],
            output_names=list(graph(image)),
            dynamic_shapes=any_size if isinstance(preset, Cascade) else None,
            opset_version=18,
            verbose=False,
        )
    assert program
    model = program.model_proto
    body = model.graph
    for node in body.node:
        if any(
            FLOAT_TAIL in entry.value for entry in node.metadata_props if entry.key == "namespace"
        ):
            node.name = f"{FLOAT_TAIL}/{node.name}"
    # The exporter's notes hold stack traces, and so the paths of this machine.
    for part in (model, body, *body.node, *body.input, *body.output, *body.initializer):
        del part.metadata_props[:]
    del body.value_info[:]
    return bytes(model.SerializeToString())


def _int8_onnx(graph: bytes, images: Sequence[Floats]) -> bytes:
    import onnx
    from onnxruntime import quantization

    class Images(quantization.CalibrationDataReader):  # type: ignore[misc]
        remaining = iter(images)

        def get_next(self) -> dict[str, Floats] | None:
            return next(({"image": image} for image in self.remaining), None)

    model = onnx.load_from_string(graph)
    with tempfile.TemporaryDirectory() as folder:
        target = Path(folder, "int8.onnx")
        quantization.quantize_static(
            model,
            target,
            Images(),
            op_types_to_quantize=["Conv", "Gemm", "MatMul", "Add", "Clip", "Relu", "MaxPool"],
            nodes_to_exclude=[node.name for node in model.graph.node if FLOAT_TAIL in node.name],
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            reduce_range=True,  # x86 without VNNI overflows on full 8-bit weights
            extra_options={"CalibMovingAverage": True, "CalibMovingAverageConstant": 0.1},
        )
        return target.read_bytes()


def _half_onnx(graph: bytes) -> bytes:
    """Weights stored as fp16, and widened when the graph is loaded."""
    import onnx

    model = onnx.load_from_string(graph)
    casts = []
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT and len(tensor.dims) > 1:
            name, half = tensor.name, onnx.numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(onnx.numpy_helper.from_array(half, f"{name}.half"))
            casts.append(
                onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            )
    for cast in casts:
        model.graph.node.insert(0, cast)
    return bytes(model.SerializeToString())


def _int8_tflite(graph: bytes, images: Sequence[Floats]) -> bytes:
    from ai_edge_quantizer import quantizer, recipe

    tool = quantizer.Quantizer(bytearray(graph), recipe.static_wi8_ai8())
    for operation in ("INPUT", "OUTPUT"):
        tool.update_quantization_recipe(".*", operation, algorithm_key="no_quantize")
    tool.update_quantization_recipe(FLOAT_TAIL, "*", algorithm_key="no_quantize")
    ranges = tool.calibrate({"serving_default": [{"image": image} for image in images]})
    return bytes(tool.quantize(ranges).quantized_model)


def _half_tflite(graph: bytes) -> bytes:
    from ai_edge_quantizer import quantizer

    tool: Any = quantizer.Quantizer(bytearray(graph))
    tool.add_weight_only_config(".*", "*", 16, algorithm_key="float_casting")
    return bytes(tool.quantize().quantized_model)


@contextlib.contextmanager
def _silence() -> Iterator[None]:
    """The converters print hundreds of lines that a curator cannot act on."""
    with native_messages(), contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield
