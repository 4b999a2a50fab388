"""Eager PyTorch."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import torch
import torch.nn.functional as nn
from torch import Tensor

from peers import Call, Spellings, Task
from peers.pytorch_detection import DETECTION_SPELLINGS
from peers.pytorch_steps import STEP_SPELLINGS


def matmul(a: Tensor, b: Tensor, transpose_a: int = 0, transpose_b: int = 0) -> Tensor:
    return torch.mm(a.T if transpose_a else a, b.T if transpose_b else b)


def attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    # The fused kernel wants four dimensions.
    return nn.scaled_dot_product_attention(q[None], k[None], v[None])


@cache
def window_mask(n: int) -> Tensor:
    ones = torch.ones(n, n, dtype=torch.bool)
    return ones.tril() & ones.triu(-127)


def decode_attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    return nn.scaled_dot_product_attention(q.view(1, len(k), 4, -1), k[None], v[None])


def csr_matvec(start: Tensor, column: Tensor, value: Tensor, x: Tensor) -> Tensor:
    return torch.sparse_csr_tensor(start, column, value, (len(start) - 1, len(x))) @ x


def first_max(x: Tensor) -> tuple[Tensor, Tensor]:
    value, index = x.max(1)
    return index, value


def segment_sum_by_index_add(data: Tensor, ids: Tensor, segments: int) -> Tensor:
    data = data.squeeze(1)  # One dimension has a quicker path.
    return data.new_zeros(segments, *data.shape[1:]).index_add_(0, ids, data)


def segment_sum_by_scatter(data: Tensor, ids: Tensor, segments: int) -> Tensor:
    return data.new_zeros(segments, data.shape[1]).scatter_add_(
        0, ids[:, None].expand_as(data), data
    )


def blur_by_slices(x: Tensor, taps: Tensor) -> Tensor:
    for axis in (1, 0):
        windows = x.unfold(axis, len(taps), 1)
        x = windows[..., 0] * taps[0]
        for k in range(1, len(taps)):
            x.addcmul_(windows[..., k], taps[k])
    return x


def blur_by_conv(x: Tensor, taps: Tensor) -> Tensor:
    return nn.conv2d(nn.conv2d(x[None], taps.view(1, 1, 1, -1)), taps.view(1, 1, -1, 1))


def max_pool_by_slices(x: Tensor) -> Tensor:
    x = x[:, :, :-1:2].maximum(x[:, :, 1::2]).maximum(x[:, :, 2::2])
    return x[..., :-1:2].maximum(x[..., 1::2]).maximum(x[..., 2::2])


def gradient_of(forward: Callable[..., Tensor]) -> Callable[..., Any]:
    """Takes the arguments of `forward`, then the gradient of its result."""

    def gradient(*arguments: Tensor) -> Any:
        *inputs, seed = arguments
        with torch.enable_grad():
            return torch.autograd.grad(forward(*inputs), inputs, seed)

    return gradient


SPELLINGS: Spellings = {
    "matmul": [matmul],
    "conv": [lambda x, w, taps, stride, pad: nn.conv2d(x, w, None, stride, pad)],
    "matvec": [torch.mv],
    "batch_matmul_nt": [lambda a, b: torch.bmm(a, b.mT)],
    "dense_gelu": [lambda x, w, bias: nn.gelu(nn.linear(x, w, bias))],
    "conv3x3_relu": [lambda x, w, bias: nn.conv2d(x, w, bias, padding=1).relu_()],
    "depthwise3x3": [lambda x, w: nn.conv2d(x, w[:, None], padding=1, groups=len(w))],
    "softmax": [lambda x: x.softmax(1)],
    "layer_norm": [lambda x, gamma, beta: nn.layer_norm(x, gamma.shape, gamma, beta)],
    "attention": [attention],
    "swiglu": [lambda a, b: nn.silu(a).mul_(b)],
    "tensor_add": [torch.add],
    "row_sum": [lambda a: a.sum(1)],
    "column_sum": [lambda a: a.sum(0)],
    "total_sum": [torch.sum],
    "first_max": [first_max],
    "transpose": [lambda a: a.T.contiguous()],
    "segment_sum": [segment_sum_by_index_add, segment_sum_by_scatter],
    "scatter_add": [lambda base, index, src: base.scatter_add(0, index, src)],
    "min_plus": [
        lambda a, b: (a[:, :, None] + b).amin(1),
        lambda a, b: torch.cat([(rows[:, :, None] + b).amin(1) for rows in a.split(4)]),
    ],
    "pairwise_distance": [torch.cdist],
    "gaussian_sum": [lambda x, y, weight: torch.cdist(x, y).square_().mul_(-0.5).exp_() @ weight],
    "rms_norm": [lambda x, gamma: nn.rms_norm(x, gamma.shape, gamma, 1e-5)],
    "batch_norm": [lambda x, gamma, beta: nn.batch_norm(x, None, None, gamma, beta, training=True)],
    "log_sum_exp": [lambda x: x.logsumexp(0)],
    "blur": [blur_by_slices, blur_by_conv],
    "max_pool": [lambda x: nn.max_pool2d(x, 3, 2), max_pool_by_slices],
    "grouped_conv1d": [lambda x, w: nn.conv1d(x, w, dilation=3, groups=len(w) // w.shape[1])],
    "embedding_bag": [lambda table, ids: nn.embedding_bag(ids, table, mode="sum")],
    "causal_attention": [
        lambda q, k, v: nn.scaled_dot_product_attention(q[None], k[None], v[None], is_causal=True)
    ],
    "window_attention": [
        lambda q, k, v: nn.scaled_dot_product_attention(
            q[None], k[None], v[None], window_mask(q.shape[1])
        )
    ],
    "upsampling_conv": [lambda x, w: nn.conv_transpose2d(x, w, stride=2, padding=1)],
    "gram": [lambda x: x @ x.T],
    "small_matmuls": [torch.bmm],
    "short_rows": [lambda x: nn.normalize(x, eps=0)],
    "csr_matvec": [csr_matvec],
    "long_cumsum": [lambda x: x.cumsum(0)],
    "complex_matmul": [torch.mm],
    "linear_cross_entropy": [
        lambda x, w, label: nn.cross_entropy(x @ w.T, label, reduction="none")
    ],
    "decode_attention": [
        decode_attention,
        lambda q, k, v: (q.view(len(k), 4, -1) @ k.mT).mul_(0.125).softmax(-1) @ v,
    ],
}
SPELLINGS |= STEP_SPELLINGS
SPELLINGS |= {f"{name}_gradient": [gradient_of(ways[0])] for name, ways in SPELLINGS.items()}
SPELLINGS |= DETECTION_SPELLINGS
SPELLINGS["deformable_attention_gradient"] = [gradient_of(SPELLINGS["deformable_attention"][0])]


def describe() -> str:
    return f"PyTorch {torch.__version__}"


def arguments_for(task: Task, device: str = "cpu") -> list[Tensor]:
    torch.set_num_threads(task.threads)
    torch.set_grad_enabled(False)
    tensors = [torch.from_numpy(array).to(device) for array in task.inputs.values()]
    if task.row.workload.endswith("_gradient"):
        for tensor in tensors[:-1]:
            tensor.requires_grad_(tensor.is_floating_point())
    return tensors


def candidates(task: Task, device: str = "cpu") -> list[Call]:
    arguments = arguments_for(task, device)
    spellings = SPELLINGS.get(task.row.workload, [])
    return [partial(spelling, *arguments, **task.row.attributes) for spelling in spellings]
