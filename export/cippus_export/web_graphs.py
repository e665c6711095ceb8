"""Two tiny TFLite graphs that lend the app LiteRT's SIMD kernels, which JavaScript lacks.

The app writes the real sizes into them.
"""

import flatbuffers  # type: ignore[import-untyped]
import numpy as np
from ai_edge_litert import schema_py_generated as schema

Operation = tuple[int, list[int], int, int, object]  # code, inputs, output, options' type, options
CODES, OPTIONS, TYPES = schema.BuiltinOperator, schema.BuiltinOptions, schema.TensorType


def products_graph() -> bytes:
    """(n, d) and (m, d) to their (n, m) inner products."""
    tensors = [schema.TensorT(shape=[1, 1], name=name) for name in ("left", "right", "products")]
    options = schema.BatchMatMulOptionsT(adjY=True)
    product = (CODES.BATCH_MATMUL, [0, 1], 2, OPTIONS.BatchMatMulOptions, options)
    return _graph(tensors, [product], inputs=[0, 1], outputs=[2], constants=[])


def maxima_graph() -> bytes:
    """(m, d) times int8 weights (n, d), which the app supplies: each column's and row's maximum."""
    unscaled = schema.QuantizationParametersT(scale=[1.0], zeroPoint=[0])
    tensors = [
        schema.TensorT([1, 1], TYPES.INT8, 1, "weights", unscaled),
        schema.TensorT([1], TYPES.INT32, 2, "down"),
        schema.TensorT([1], TYPES.INT32, 3, "across"),
        *(schema.TensorT(shape=[1, 1], name=name) for name in ("stored", "table")),
        *(schema.TensorT(shape=[1], name=name) for name in ("columns", "rows")),
    ]
    dense = OPTIONS.FullyConnectedOptions, schema.FullyConnectedOptionsT()
    reducer = OPTIONS.ReducerOptions, schema.ReducerOptionsT()
    operations: list[Operation] = [
        (CODES.FULLY_CONNECTED, [3, 0, -1], 4, *dense),
        (CODES.REDUCE_MAX, [4, 1], 5, *reducer),
        (CODES.REDUCE_MAX, [4, 2], 6, *reducer),
    ]
    constants = [bytes(1), *(axis.to_bytes(4, "little") for axis in (0, 1))]
    return _graph(tensors, operations, inputs=[3], outputs=[5, 6], constants=constants)


def _graph(
    tensors: list[object],
    operations: list[Operation],
    *,
    inputs: list[int],
    outputs: list[int],
    constants: list[bytes],
) -> bytes:
    operators = [
        schema.OperatorT(index, operands, [result], options_type, options)
        for index, (_, operands, result, options_type, options) in enumerate(operations)
    ]
    model = schema.ModelT(
        version=3,
        operatorCodes=[schema.OperatorCodeT(code, builtinCode=code) for code, *_ in operations],
        subgraphs=[schema.SubGraphT(tensors, inputs, outputs, operators)],
        buffers=[schema.BufferT(), *(schema.BufferT(np.frombuffer(c, "u1")) for c in constants)],
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())
