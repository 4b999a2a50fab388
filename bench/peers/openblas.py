"""NumPy on OpenBLAS, and SciPy. Each spelling takes the output first. NumPy has no convolution."""

from functools import partial
from typing import Any

import numpy as np
import scipy.sparse
import threadpoolctl
from row import Array

from peers import Call, Spellings, Task


def softmax(out: Array, x: Array) -> Array:
    np.exp(np.subtract(x, x.max(-1, keepdims=True), out=out), out=out)
    out *= 1 / out.sum(-1, keepdims=True)
    return out


def rms_norm(out: Array, x: Array, gamma: Array) -> Array:
    np.multiply(x, 1 / np.sqrt(np.vecdot(x, x) / x.shape[1] + 1e-5)[:, None], out=out)
    out *= gamma
    return out


def layer_norm(out: Array, x: Array, gamma: Array, beta: Array) -> Array:
    rms_norm(out, np.subtract(x, x.mean(1, keepdims=True), out=out), gamma)
    out += beta
    return out


def attention(out: Array, q: Array, k: Array, v: Array) -> Any:
    scores = (q * q.shape[-1] ** -0.5) @ k.mT
    return np.matmul(softmax(scores, scores), v, out)


def first_max(_: Array, x: Array) -> tuple[Array, Array]:
    index = x.argmax(1)
    return index, x[np.arange(len(x)), index]


def segment_sum(out: Array, data: Array, ids: Array, segments: int) -> Array:
    if data.shape[1] == 1:
        return np.bincount(ids, data[:, 0], segments).astype(np.float32)
    out.fill(0)
    np.add.at(out, ids, data)
    return out


def scatter_add(out: Array, base: Array, index: Array, src: Array) -> Array:
    out[...] = base
    width = base.shape[1]
    np.add.at(out.ravel(), (index * width + np.arange(width)).ravel(), src.ravel())
    return out


def squared_distances(x: Array, y: Array, out: Array | None = None) -> Any:
    distances = np.matmul(-2 * x, y.T, out=out)
    distances += np.vecdot(x, x)[:, None]
    distances += np.vecdot(y, y)
    return distances


def gaussian_sum(out: Array, x: Array, y: Array, weight: Array) -> Any:
    exponents = squared_distances(x, y)
    exponents *= -0.5
    return np.matmul(np.exp(exponents, out=exponents), weight, out)


def min_plus(out: Array, a: Array, b: Array) -> Array:
    for row, result in zip(a, out, strict=True):
        np.min(row[:, None] + b, axis=0, out=result)
    return out


def log_sum_exp(_: Array, x: Array) -> Any:
    peak = x.max(0)
    return peak + np.log(np.exp(x - peak).sum(0))


SPELLINGS: Spellings = {
    "matvec": [lambda out, a, x: np.dot(a, x, out)],
    "batch_matmul_nt": [lambda out, a, b: np.matmul(a, b.mT, out)],
    "softmax": [softmax],
    "layer_norm": [layer_norm],
    "attention": [attention],
    "swiglu": [lambda out, a, b: np.multiply(a / (1 + np.exp(-a)), b, out)],
    "tensor_add": [lambda out, a, b: np.add(a, b, out)],
    "row_sum": [
        lambda out, a: a.sum(1, out=out),
        lambda out, a: np.dot(a, np.ones_like(a[0]), out),
    ],
    "column_sum": [
        lambda out, a: a.sum(0, out=out),
        lambda out, a: np.dot(np.ones_like(a[:, 0]), a, out),
    ],
    "total_sum": [lambda _, a: a.sum()],
    "first_max": [first_max],
    "transpose": [lambda out, a: np.copyto(out, a.T) or out],
    "segment_sum": [segment_sum],
    "scatter_add": [scatter_add],
    "min_plus": [min_plus],
    "pairwise_distance": [lambda out, x, y: np.sqrt(squared_distances(x, y, out), out)],
    "gaussian_sum": [gaussian_sum],
    "rms_norm": [rms_norm],
    "log_sum_exp": [log_sum_exp],
    "embedding_bag": [lambda out, table, ids: table.take(ids, 0).sum(1, out=out)],
    "gram": [lambda out, x: np.dot(x, x.T, out)],
    "small_matmuls": [lambda out, a, b: np.matmul(a, b, out)],
    "short_rows": [lambda out, x: np.divide(x, np.sqrt(np.vecdot(x, x))[:, None], out)],
    "complex_matmul": [lambda out, a, b: np.dot(a, b, out)],
    "decode_attention": [
        lambda out, q, k, v: attention(out.reshape(len(k), 4, -1), q.reshape(len(k), 4, -1), k, v)
    ],
}


def describe() -> str:
    libraries = [
        f"{info['internal_api']} {info['version']} ({info.get('architecture')} kernels)"
        for info in threadpoolctl.threadpool_info()
        if info["user_api"] == "blas"
    ]
    return ", ".join([f"NumPy {np.__version__}", *libraries])


def candidates(task: Task) -> list[Call]:
    out, attributes = task.outputs[0], task.row.attributes
    if task.row.workload == "matmul":  # Transposed views are made once, to keep small calls short.
        a, b = task.inputs.values()
        a = a.T if "transpose_a" in attributes else a
        b = b.T if "transpose_b" in attributes else b
        return [partial(np.dot, a, b, out), partial(np.matmul, a, b, out)]
    if task.row.workload == "csr_matvec":
        start, column, value, x = task.inputs.values()
        return [partial(scipy.sparse.csr_array((value, column, start), (len(out), len(x))).dot, x)]
    spellings = SPELLINGS.get(task.row.workload, [])
    return [partial(spelling, out, *task.inputs.values(), **attributes) for spelling in spellings]
