"""XLA, through JAX. It uses as many threads as its process has cores."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from peers import Call, Spellings, Task
from peers.xla_steps import STEP_SPELLINGS

# A hand-over to another thread would add microseconds to each call.
jax.config.update("jax_cpu_enable_async_dispatch", False)


def matmul(a: Array, b: Array, transpose_a: int = 0, transpose_b: int = 0) -> Array:
    return (a.T if transpose_a else a) @ (b.T if transpose_b else b)


def conv(x: Array, w: Array, taps: int, stride: int, pad: int) -> Array:
    return lax.conv_general_dilated(x, w, (stride, stride), [(pad, pad)] * 2)


def depthwise_by_conv(x: Array, w: Array) -> Array:
    return lax.conv_general_dilated(x, w[:, None], (1, 1), "SAME", feature_group_count=len(w))


def depthwise_by_slices(x: Array, w: Array) -> Any:
    height, width = x.shape[2:]
    padded = jnp.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)])
    return sum(
        padded[:, :, i : i + height, j : j + width] * w[:, i, j, None, None]
        for i in range(3)
        for j in range(3)
    )


def standardised(x: Array, axes: tuple[int, ...]) -> Array:
    return (x - x.mean(axes, keepdims=True)) * lax.rsqrt(x.var(axes, keepdims=True) + 1e-5)


def batch_norm(x: Array, gamma: Array, beta: Array) -> Array:
    return standardised(x, (0, 2, 3)) * gamma[:, None, None] + beta[:, None, None]


def distances_by_differences(x: Array, y: Array) -> Array:
    return ((x[:, None] - y) ** 2).sum(-1)


def distances_by_matmul(x: Array, y: Array) -> Array:
    return (x * x).sum(1)[:, None] + (y * y).sum(1) - 2 * x @ y.T


def blur(x: Array, taps: Array) -> Any:
    height, width = (extent - len(taps) + 1 for extent in x.shape)
    across = jnp.asarray(sum(x[:, k : k + width] * tap for k, tap in enumerate(taps)))
    return sum(across[k : k + height] * tap for k, tap in enumerate(taps))


def grouped_conv1d(x: Array, w: Array) -> Array:
    groups = len(w) // w.shape[1]
    return lax.conv_general_dilated(x, w, [1], "VALID", None, [3], feature_group_count=groups)


def linear_cross_entropy(x: Array, w: Array, label: Array) -> Array:
    logits = x @ w.T
    return jax.nn.logsumexp(logits, 1) - logits[jnp.arange(len(x)), label]


def gradient_of(forward: Callable[..., Array]) -> Callable[..., Any]:
    """Takes the arguments of `forward`, then the gradient of its result."""
    return lambda *arguments: jax.vjp(forward, *arguments[:-1])[1](arguments[-1])


SPELLINGS: Spellings = {
    "matmul": [matmul],
    "conv": [conv],
    "matvec": [matmul],
    "batch_matmul_nt": [lambda a, b: a @ b.mT],
    "dense_gelu": [lambda x, w, bias: jax.nn.gelu(x @ w.T + bias, approximate=False)],
    "conv3x3_relu": [lambda x, w, bias: jax.nn.relu(conv(x, w, 3, 1, 1) + bias[:, None, None])],
    "depthwise3x3": [depthwise_by_conv, depthwise_by_slices],
    "softmax": [jax.nn.softmax],
    "layer_norm": [lambda x, gamma, beta: standardised(x, (1,)) * gamma + beta],
    "attention": [lambda q, k, v: jax.nn.softmax((q * q.shape[-1] ** -0.5) @ k.mT) @ v],
    "swiglu": [lambda a, b: jax.nn.silu(a) * b],
    "tensor_add": [jnp.add],
    "row_sum": [lambda a: a.sum(1)],
    "column_sum": [lambda a: a.sum(0)],
    "total_sum": [jnp.sum],
    "first_max": [lambda x: (x.argmax(1), x.max(1))],
    "transpose": [jnp.transpose],
    "segment_sum": [lambda data, ids, segments: jax.ops.segment_sum(data, ids, segments)],
    "scatter_add": [lambda base, index, src: base.at[index, jnp.arange(base.shape[1])].add(src)],
    "min_plus": [lambda a, b: (a[:, :, None] + b).min(1)],
    "pairwise_distance": [
        lambda x, y: jnp.sqrt(distances_by_differences(x, y)),
        lambda x, y: jnp.sqrt(distances_by_matmul(x, y)),
    ],
    "gaussian_sum": [
        lambda x, y, weight: jnp.exp(-0.5 * distances_by_differences(x, y)) @ weight,
        lambda x, y, weight: jnp.exp(-0.5 * distances_by_matmul(x, y)) @ weight,
    ],
    "rms_norm": [lambda x, gamma: x * lax.rsqrt((x * x).mean(1, keepdims=True) + 1e-5) * gamma],
    "batch_norm": [batch_norm],
    "log_sum_exp": [lambda x: jax.nn.logsumexp(x, 0)],
    "blur": [blur],
    "max_pool": [
        lambda x: lax.reduce_window(x, -jnp.inf, lax.max, (1, 1, 3, 3), (1, 1, 2, 2), "VALID")
    ],
    "grouped_conv1d": [grouped_conv1d],
    "embedding_bag": [lambda table, ids: table[ids].sum(1)],
    "upsampling_conv": [
        lambda x, w: lax.conv_transpose(
            x, w, (2, 2), "SAME", None, ("NCHW", "OIHW", "NCHW"), transpose_kernel=True
        )
    ],
    "gram": [lambda x: x @ x.T],
    "small_matmuls": [jnp.matmul, lambda a, b: (a[..., None] * b[:, None]).sum(2)],
    "short_rows": [lambda x: x * lax.rsqrt((x * x).sum(1, keepdims=True))],
    "long_cumsum": [jnp.cumsum],
    "complex_matmul": [jnp.matmul],
    "linear_cross_entropy": [linear_cross_entropy],
}
SPELLINGS |= STEP_SPELLINGS
SPELLINGS |= {f"{name}_gradient": [gradient_of(ways[0])] for name, ways in SPELLINGS.items()}


def describe() -> str:
    return f"JAX {jax.__version__}"


def call_of(spelling: Callable[..., Any], task: Task) -> Call:
    arguments = [jnp.array(array) for array in task.inputs.values()]
    compiled = jax.jit(partial(spelling, **task.row.attributes)).lower(*arguments).compile()
    if isinstance(compiled(*arguments), Array):
        return lambda: compiled(*arguments).block_until_ready()
    return lambda: jax.block_until_ready(compiled(*arguments))


def candidates(task: Task) -> Iterator[Call]:
    return (call_of(spelling, task) for spelling in SPELLINGS.get(task.row.workload, []))
