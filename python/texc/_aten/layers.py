"""ATen's products, convolutions, pools and norms. Each stays one operator."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from .. import _core as te
from .. import ops
from .._core import Tensor
from .._definitions import gradient
from .table import Result, expect, lowers, widened

aten = torch.ops.aten
Results = Sequence[Result | None]
Ints = Sequence[int]


def _name(outs: Results) -> str:
    return str(next(out for out in outs if out is not None).node.name)


@lowers(aten.mm.default, aten.bmm.default)
def _matmul(out: Result, a: Tensor, b: Tensor) -> Tensor:
    return ops.matmul(a, b, name=out.node.name)


@lowers(aten.addmm.default)
def _gemm(out: Result, c: Tensor, a: Tensor, b: Tensor, beta: Any = 1, alpha: Any = 1) -> Tensor:
    expect(
        "float" in out.dtype or all(isinstance(each, int) for each in (alpha, beta)),
        "PyTorch truncates the factors",
    )
    return ops.gemm(a, b, *([] if beta == 0 else [c]), alpha=alpha, beta=beta, name=out.node.name)


def _convolve(
    name: str,
    operands: Sequence[Tensor],
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    transposed: bool,
    output_padding: Ints,
    groups: int,
) -> Tensor:
    if transposed:
        return ops.conv_transpose(
            *operands, stride, padding, dilation, groups, output_padding, name=name
        )
    return ops.conv(*operands, stride, padding, dilation, groups, name=name)


@lowers(aten.convolution.default)
def _convolution(
    out: Result, x: Tensor, weight: Tensor, bias: Tensor | None, *settings: Any
) -> Tensor:
    return _convolve(out.node.name, [x, weight] if bias is None else [x, weight, bias], *settings)


@lowers(aten.convolution_backward.default)
def _convolution_backward(
    outs: Results, seed: Tensor, x: Tensor, weight: Tensor, _: object, *settings: Any
) -> Sequence[Tensor]:
    # Copies, since one of the two may have been computed from the other.
    operands = [ops.identity(x), ops.identity(weight)]
    result = _convolve(_name(outs), operands, *settings[:-1])
    return *gradient(result, operands, seed), seed.sum([0, *range(2, seed.ndim)])


def _batched(function: Callable[[Tensor], Tensor], x: Tensor, rank: int) -> Tensor:
    return function(x) if x.ndim == rank else function(x[None]).squeeze(0)


def _max_pool(rank: int) -> Callable[..., Sequence[Tensor]]:
    def lowering(
        outs: Results,
        x: Tensor,
        kernel: Ints,
        stride: Ints = (),
        padding: Ints = (0,),
        dilation: Ints = (1,),
        ceil_mode: bool = False,
    ) -> Sequence[Tensor]:
        settings = kernel, stride or kernel, padding, dilation, ceil_mode
        return [
            _batched(lambda y: ops.max_pool(y, *settings, name=_name(outs)), x, rank),
            _batched(lambda y: ops.max_pool_indices(y, *settings), x, rank),
        ]

    return lowering


lowers(aten.max_pool2d_with_indices.default)(_max_pool(4))
lowers(aten.max_pool3d_with_indices.default)(_max_pool(5))


@lowers(aten.max_pool2d_with_indices_backward.default)
def _max_pool_backward(out: Result, seed: Tensor, x: Tensor, *settings: Any) -> Tensor:
    def planes(tensor: Tensor) -> Tensor:
        return tensor.reshape(*tensor.shape[:-2], tensor.shape[-2] * tensor.shape[-1])

    zeros = planes(ops.full(out.shape, 0, out.dtype))
    return ops.scatter_add(
        zeros, planes(settings[-1]), planes(seed), -1, name=out.node.name
    ).reshape(out.shape)


def _avg_pool(rank: int) -> Callable[..., Tensor]:
    def lowering(
        out: Result,
        x: Tensor,
        kernel: Ints,
        stride: Ints = (),
        padding: Ints = (0,),
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> Tensor:
        expect(divisor_override is None, "it has its own divisor")
        settings = kernel, stride or kernel, padding, 1, ceil_mode, count_include_pad
        return _batched(lambda y: ops.avg_pool(y, *settings, name=out.node.name), x, rank)

    return lowering


lowers(aten.avg_pool2d.default)(_avg_pool(4))
lowers(aten.avg_pool3d.default)(_avg_pool(5))


@lowers(aten.avg_pool2d_backward.default)
def _avg_pool_backward(out: Result, seed: Tensor, x: Tensor, *settings: Any) -> Tensor:
    return gradient(_avg_pool(4)(out, x, *settings), x, seed)[0]


def _affine(x: Tensor, scale: Tensor | None, bias: Tensor | None) -> Tensor:
    scaled = x if scale is None else x * widened(scale)
    return scaled if bias is None else scaled + widened(bias)


def _moments(rows: Tensor, axes: Ints, epsilon: float) -> tuple[Tensor, Tensor]:
    """What the backward pass of a norm needs: the mean, and 1 over the standard deviation."""
    mean = rows.mean(axes, keepdims=True)
    deviation = rows - mean
    return mean, te.rsqrt((deviation * deviation).mean(axes, keepdims=True) + epsilon)


@lowers(aten.native_layer_norm.default)
def _layer_norm(
    outs: Results, x: Tensor, shape: Ints, weight: Tensor | None, bias: Tensor | None, eps: float
) -> Sequence[Tensor]:
    if not any(outs[1:]):
        norm = ops.layer_norm(widened(x), axis=-len(shape), epsilon=eps, name=_name(outs))
        return [_affine(norm, weight, bias)]
    mean, factor = _moments(widened(x), list(range(-len(shape), 0)), eps)
    return _affine((widened(x) - mean) * factor, weight, bias), mean, factor


def _by_channel(x: Tensor, *vectors: Tensor | None) -> list[Any]:
    return [each if each is None else each.reshape(-1, *[1] * (x.ndim - 2)) for each in vectors]


@lowers(aten.native_group_norm.default)
def _group_norm(
    outs: Results,
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    batch: Any,
    channels: Any,
    positions: Any,
    groups: int,
    eps: float,
) -> Sequence[Tensor]:
    norm = ops.group_norm(widened(x), groups=groups, epsilon=eps, name=_name(outs))
    rows = widened(x).reshape(batch, groups, -1, *x.shape[2:])
    moments = _moments(rows, list(range(2, rows.ndim)), eps)
    return _affine(norm, *_by_channel(x, weight, bias)), *(
        each.reshape(batch, groups) for each in moments
    )


@lowers(aten._native_batch_norm_legit_no_training.default)
def _batch_norm(
    outs: Results,
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    mean: Tensor,
    variance: Tensor,
    momentum: float,
    eps: float,
) -> Sequence[Tensor]:
    expect(not any(outs[1:]), "its statistics are used")
    scale = _affine(te.rsqrt(widened(variance) + eps), weight, None)
    shift = _affine(-widened(mean), scale, bias)
    return [_affine(widened(x), *_by_channel(x, scale, shift))]
