"""Whole ONNX models with seeded weights, small enough to make and compile in a second."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


class Network:
    """Collects nodes. Each method returns the name of its result."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self.random = np.random.default_rng(0)

    def constant(self, array: np.ndarray[Any, Any]) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(array, name))
        return name

    def weights(self, *shape: int) -> str:
        return self.constant(self.random.standard_normal(shape, np.float32) / 8)

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"{kind.lower()}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        return name

    def conv(self, x: str, cin: int, cout: int, taps: int, stride: int = 1, group: int = 1) -> str:
        filters = self.weights(cout, cin // group, taps, taps)
        window = {"strides": [stride] * 2, "pads": [taps // 2] * 4, "group": group}
        return self.op("Conv", x, filters, self.weights(cout), **window)

    def dense(self, x: str, cin: int, cout: int) -> str:
        return self.op("Add", self.op("MatMul", x, self.weights(cin, cout)), self.weights(cout))

    def reshape(self, x: str, *shape: int) -> str:
        return self.op("Reshape", x, self.constant(np.array(shape, np.int64)))

    def model(self, shape: list[int | str], result: str) -> onnx.ModelProto:
        x = helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)
        y = helper.make_tensor_value_info(result, TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, "network", [x], [y], self.constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)


def image_classifier() -> onnx.ModelProto:
    """A stem, a residual bottleneck, an inverted one, and a head."""
    net = Network()
    x = net.op("Relu", net.conv("x", 3, 64, 7, stride=2))
    x = net.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    y = net.op("Relu", net.conv(x, 64, 32, 1))
    y = net.op("Relu", net.conv(y, 32, 32, 3))
    x = net.op("Relu", net.op("Add", x, net.conv(y, 32, 64, 1)))
    x = net.op("HardSwish", net.conv(x, 64, 192, 1))
    x = net.op("HardSwish", net.conv(x, 192, 192, 3, stride=2, group=192))
    x = net.op("Flatten", net.op("GlobalAveragePool", net.conv(x, 192, 96, 1)))
    return net.model(["batch", 3, 224, 224], net.op("Softmax", net.dense(x, 96, 100)))


def text_encoder(width: int = 256, heads: int = 4) -> onnx.ModelProto:
    """Two layers of attention and feed-forward."""
    net = Network()
    x = "x"

    def by_head(x: str, order: list[int]) -> str:
        split = net.reshape(net.dense(x, width, width), 0, 0, heads, width // heads)
        return net.op("Transpose", split, perm=order)

    def add_and_norm(x: str, y: str) -> str:
        total = net.op("Add", x, y)
        return net.op("LayerNormalization", total, net.weights(width), net.weights(width))

    for _ in range(2):
        scores = net.op("MatMul", by_head(x, [0, 2, 1, 3]), by_head(x, [0, 2, 3, 1]))
        scale = net.constant(np.array(math.sqrt(width // heads), np.float32))
        shares = net.op("Softmax", net.op("Div", scores, scale))
        y = net.op("MatMul", shares, by_head(x, [0, 2, 1, 3]))
        y = net.reshape(net.op("Transpose", y, perm=[0, 2, 1, 3]), 0, 0, width)
        x = add_and_norm(x, net.dense(y, width, width))
        y = net.op("Gelu", net.dense(x, width, 4 * width))
        x = add_and_norm(x, net.dense(y, 4 * width, width))
    return net.model(["batch", "length", width], x)


# Each with the sizes that are compiled in.
MODELS: dict[str, tuple[Callable[[], onnx.ModelProto], dict[str, int]]] = {
    "image_classifier": (image_classifier, {"batch": 1}),
    "text_encoder": (text_encoder, {"batch": 1, "length": 128}),
}
