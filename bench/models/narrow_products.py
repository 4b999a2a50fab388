"""Single products with constant int8 or four-bit weights."""

import math
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import onnx
from case import Case
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from pretrained import EXPORTS

INT8_PROGRAM = """\
placeholder x: uint8[{n}, {depth}]
constant B: int8[{depth}, {m}] = load("{file}")
compute y[i: {n}, j: {m}] = sum(int32(x[i, k]) * int32(B[k, j]), axis=k: 0..{depth})
output y
"""
INT4_PROGRAM = """\
placeholder x: float32[{n}, {depth}]
constant W: uint8[{m}, {depth} // 32, 16] = load("{file}")
constant scale: float32[{m}, {depth} // 32] = load("{file}")
compute D[j: {m}, k: {depth}] = scale[j, k // 32] * float32(
    int32((W[j, k // 32, k % 32 // 2] >> uint8(k % 2 * 4)) & 15) - 8)
compute y[i: {n}, j: {m}] = sum(x[i, k] * D[j, k], axis=k: 0..{depth})
output y
"""


def int8_weights(depth: int, m: int) -> dict[str, NDArray[Any]]:
    return {"B": np.random.default_rng(1).integers(-128, 128, (depth, m), np.int8)}


def int4_weights(
    depth: int, m: int, block: int = 32, zeros: bool = False
) -> dict[str, NDArray[Any]]:
    random, blocks = np.random.default_rng(1), depth // block
    weights: dict[str, NDArray[Any]] = {
        "W": random.integers(0, 256, (m, blocks, block // 2), np.uint8),
        "scale": random.random((m, blocks), np.float32),
    }
    if zeros:
        weights["zero"] = random.integers(0, 256, (m, (blocks + 1) // 2), np.uint8)
    return weights


def one_node(kind: str, x: NDArray[Any], weights: partial[Any], **attributes: Any) -> Path:
    arrays = weights()
    node = helper.make_node(kind, ["x", *arrays], ["y"], **attributes)
    element = helper.np_dtype_to_tensor_dtype(x.dtype)
    result = element if x.dtype.kind == "f" else onnx.TensorProto.INT32
    graph = helper.make_graph(
        [node],
        kind,
        [helper.make_tensor_value_info("x", element, x.shape)],
        [helper.make_tensor_value_info("y", result, None)],
        [numpy_helper.from_array(array, name) for name, array in arrays.items()],
    )
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    EXPORTS.mkdir(parents=True, exist_ok=True)
    onnx.save(
        helper.make_model(graph, opset_imports=opsets, ir_version=10), EXPORTS / "product.onnx"
    )
    return EXPORTS / "product.onnx"


def written_out(text: str, weights: partial[Any], **sizes: int) -> Path:
    np.savez(EXPORTS / "product.npz", **weights())
    (EXPORTS / "product.te").write_text(text.format(file="product.npz", **sizes))
    return EXPORTS / "product.te"


def int8(n: int, depth: int, m: int) -> Case:
    x = np.random.default_rng(0).integers(0, 256, (n, depth), np.uint8)
    weights = partial(int8_weights, depth, m)
    model = partial(one_node, "MatMulInteger", x, weights)
    program = partial(written_out, INT8_PROGRAM, weights, n=n, depth=depth, m=m)
    return Case(f"int8, {n} x {depth} x {m}", model, {"x": x}, "y", tolerance=0, program=program)


def int4(n: int, depth: int, m: int, level: int, block: int = 32, zeros: bool = False) -> Case:
    x = np.random.default_rng(0).standard_normal((n, depth), np.float32)
    weights = partial(int4_weights, depth, m, block, zeros)
    attributes = {"K": depth, "N": m, "block_size": block, "accuracy_level": level}
    is_plain = (level, block, zeros) == (0, 32, False)
    return Case(
        f"int4, {n} x {depth} x {m}, block {block}{', zero points' * zeros}, level {level}",
        partial(one_node, "MatMulNBits", x, weights, domain="com.microsoft", bits=4, **attributes),
        {"x": x},
        "y",
        tolerance=2e-2 if level == 4 else 1e-4,
        program=partial(written_out, INT4_PROGRAM, weights, n=n, depth=depth, m=m)
        if is_plain
        else None,
        rounds_activations=level == 4,
    )


def fixed_products() -> list[Case]:
    return [int8(128, 768, 3072), int4(1, 4096, 4096, 0), int4(1, 4096, 4096, 4)]


def random_products(seed: int) -> list[Case]:
    """Seven shapes of int8, and eight of four bits, each at both levels of accuracy."""
    random = Random(seed)

    def between(low: int, high: int) -> int:
        return round(math.exp(random.uniform(math.log(low), math.log(high))))

    cases = [int8(between(1, 512), between(128, 4096), between(128, 4096)) for _ in range(7)]
    for _ in range(8):
        block, zeros = random.choice((32, 32, 64, 128)), random.random() < 0.4
        shape = between(1, 256), block * between(256 // block, 4096 // block), between(128, 4096)
        cases += [int4(*shape, level, block, zeros) for level in (0, 4)]
    return cases
