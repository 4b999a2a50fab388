"""ATen's attention on the CPU, forward and backward."""

import math
from collections.abc import Sequence
from typing import Any

import torch

from .. import _core as te
from .. import ops
from .._core import Tensor
from .._definitions import compute
from .table import Result, expect, lowers, same_extent, widened

aten = torch.ops.aten

_PADDING_MASK = 1
"""The type of a mask with a row for each item of the batch."""
_MOST_SCORES_IN_TRAINING = 512 * 512
"""For a head. The backward pass stores them, where PyTorch's own works in blocks."""


def _grouped(query: Tensor, key: Tensor, *others: Tensor | None) -> list[Any]:
    """The heads that share keys get a dimension of their own."""
    heads, shared = query.shape[1], key.shape[1]

    def split(x: Tensor) -> Tensor:
        if x.ndim < 4 or not same_extent(x.shape[1], heads):
            return ops.unsqueeze(x, -3)
        return x.reshape(x.shape[0], shared, heads // shared, *x.shape[2:])

    given = [query, key, *others]
    return given if same_extent(heads, shared) else [x if x is None else split(x) for x in given]


def _scores(
    query: Tensor, key: Tensor, mask: Tensor | None, is_causal: bool, scale: float | None
) -> tuple[Tensor, float]:
    extents: Sequence[Any] = query.shape[-2], *key.shape[-2:]
    rows, keys, features = extents
    is_fixed = all(isinstance(n, int) for n in extents)
    expect(
        is_fixed and rows * keys <= _MOST_SCORES_IN_TRAINING, "in training, its scores may be many"
    )
    scale = features**-0.5 if scale is None else scale
    scores = widened(query) @ widened(key).mT * scale
    if mask is not None:
        scores = scores + widened(mask)
    if is_causal:
        scores = te.select(compute((rows, keys), lambda i, j: j <= i, "causal"), scores, -math.inf)
    return scores, scale


@lowers(aten._scaled_dot_product_flash_attention_for_cpu.default)
def _attention(
    outs: Sequence[Result | None],
    query: Tensor,
    key: Tensor,
    value: Tensor,
    dropout_p: float = 0,
    is_causal: bool = False,
    attn_mask: Tensor | None = None,
    scale: float | None = None,
) -> Sequence[Tensor]:
    q, k, v, mask = _grouped(query, key, value, attn_mask)
    shape = (*query.shape[:-1], value.shape[-1])
    if outs[1] is None:
        operands = (q, k, v) if mask is None else (q, k, v, mask)
        return [ops.attention(*operands, scale=scale, causal=is_causal).reshape(shape)]
    # The backward pass needs the logarithm of each row's total. That of a hidden row is 0.
    scores, _ = _scores(q, k, mask, is_causal, scale)
    peak = ops.reduce_max(scores, -1, True)
    peak = te.select(peak == -math.inf, 0, peak)
    weights = te.exp(scores - peak)
    total = weights.sum(-1, keepdims=True)
    total = te.select(total == 0, 1, total)
    return (weights @ widened(v) / total).reshape(shape), (peak + te.log(total)).reshape(shape[:-1])


@lowers(aten._scaled_dot_product_flash_attention_for_cpu_backward.default)
def _attention_backward(
    outs: object,
    seed: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    result: Tensor,
    logsumexp: Tensor,
    dropout_p: float,
    is_causal: bool,
    attn_mask: Tensor | None = None,
    scale: float | None = None,
) -> Sequence[Tensor]:
    wide = map(widened, (query, key, value, seed, result, logsumexp[..., None]))
    q, k, v, dy, y, logarithm, mask = _grouped(*wide, attn_mask)
    scores, scale = _scores(q, k, mask, is_causal, scale)
    weights = te.exp(scores - logarithm)
    dscores = weights * (dy @ v.mT - (dy * y).sum(-1, keepdims=True)) * scale
    dk, dv = dscores.mT @ q, weights.mT @ dy
    if q.ndim > query.ndim:
        dk, dv = dk.sum(2), dv.sum(2)
    return (dscores @ k).reshape(query.shape), dk, dv


@lowers(aten._native_multi_head_attention.default)
def _multi_head_attention(
    outs: Sequence[Result | None],
    query: Tensor,
    key: Tensor,
    value: Tensor,
    width: int,
    heads: int,
    weight: Tensor,
    bias: Tensor,
    out_weight: Tensor,
    out_bias: Tensor,
    mask: Tensor | None = None,
    need_weights: bool = True,
    average_attn_weights: bool = True,
    mask_type: int | None = None,
) -> Sequence[Tensor | None]:
    """What `nn.MultiheadAttention` calls for inference."""
    projections = zip(
        (query, key, value),
        ops.split(weight, [width] * 3),
        ops.split(bias, [width] * 3),
        strict=True,
    )
    q, k, v = (
        (x @ w.T + b).reshape(*x.shape[:2], heads, width // heads).swapaxes(1, 2)
        for x, w, b in projections
    )
    weights = None
    if mask is None and outs[1] is None:
        seen = ops.attention(q, k, v)
    else:
        scores = q @ k.mT * (width // heads) ** -0.5
        if mask is not None:
            hidden = mask[:, None, None] if mask_type == _PADDING_MASK else mask
            scores = te.select(hidden.astype("bool"), -math.inf, scores)
        weights = ops.softmax(scores)
        seen = weights @ v
        weights = weights.mean(1) if average_attn_weights else weights
    return seen.swapaxes(1, 2).reshape(query.shape) @ out_weight.T + out_bias, weights


@lowers(aten._transformer_encoder_layer_fwd.default)
def _encoder_layer(out: Result, x: Tensor, width: int, heads: int, *others: Any) -> Tensor:
    """What `nn.TransformerEncoderLayer` calls for inference."""
    projections, (use_gelu, norm_first, eps), norms = others[:4], others[4:7], others[7:11]
    up, up_bias, down, down_bias, mask, mask_type, *_ = *others[11:], None, None

    def attend(y: Tensor) -> Any:
        weight, bias, out_weight, out_bias = projections
        return _multi_head_attention(
            [out, None],
            y,
            y,
            y,
            width,
            heads,
            weight,
            bias,
            out_weight,
            out_bias,
            mask,
            mask_type=mask_type,
        )[0]

    def feed_forward(y: Tensor) -> Any:
        return (ops.gelu if use_gelu else ops.relu)(y @ up.T + up_bias) @ down.T + down_bias

    for block, affine in ((attend, norms[:2]), (feed_forward, norms[2:])):
        if norm_first:
            x = x + block(ops.layer_norm(x, *affine, epsilon=eps))
        else:
            x = ops.layer_norm(x + block(x), *affine, epsilon=eps)
    return x
