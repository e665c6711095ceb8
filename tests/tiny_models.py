"""Small networks with seeded weights, so that tests of conversion stay quick."""

import json

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

FILTERS = np.random.default_rng(0).normal(0, 0.1, (16, 3, 8, 8)).astype(np.float32)


def save_timm(folder, seed=0):
    import timm
    import torch
    from safetensors.torch import save_file

    torch.manual_seed(seed)
    network = timm.create_model("test_efficientnet", num_classes=0)
    folder.mkdir()
    save_file(network.state_dict(), folder / "model.safetensors")
    config = {"architecture": "test_efficientnet", "pretrained_cfg": network.pretrained_cfg}
    (folder / "config.json").write_text(json.dumps(config | {"num_classes": 0}))
    return folder


def save_onnx(path, opset=11):
    """As old Caffe conversions are: a low opset, and the features inside, before `prob`."""
    nodes = [
        helper.make_node("Conv", ["data", "filters"], ["conv5"], strides=[8, 8]),
        helper.make_node("Relu", ["conv5"], ["relu5"]),
        helper.make_node("MaxPool", ["relu5"], ["pool5"], kernel_shape=[2, 2], strides=[2, 2]),
        helper.make_node("Flatten", ["pool5"], ["flat"]),
        helper.make_node("Softmax", ["flat"], ["prob"]),
    ]
    graph = helper.make_graph(
        nodes,
        "tiny",
        [helper.make_tensor_value_info("data", TensorProto.FLOAT, ["batch", 3, 64, 64])],
        [helper.make_tensor_value_info("prob", TensorProto.FLOAT, ["batch", 256])],
        [numpy_helper.from_array(FILTERS, "filters")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=7)
    onnx.save(model, path)
    return path
