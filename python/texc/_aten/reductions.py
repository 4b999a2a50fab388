"""ATen's reductions and scans."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from .. import _core as te
from .. import ops
from .._core import Tensor
from .table import Result, as_type, expect, lowers, widened

aten = torch.ops.aten
Dims = int | Sequence[int] | None

_MEAN = 1
"""Among the reductions of a loss."""


def _axes(dim: Dims) -> Dims:
    """An empty list means all."""
    return dim if isinstance(dim, int) else dim or None


def _reduction(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def lowering(
        out: Result, x: Tensor, dim: Dims = None, keepdim: bool = False, dtype: object = None
    ) -> Tensor:
        expect(
            out.dtype != "bool" or function in (ops.reduce_min, ops.reduce_max),
            "it sums into bools",
        )
        return function(widened(x, out.dtype), _axes(dim), keepdim, name=out.node.name)

    return lowering


lowers(aten.sum.dim_IntList)(_reduction(ops.reduce_sum))
lowers(aten.mean.default, aten.mean.dim)(_reduction(ops.reduce_mean))
lowers(aten.prod.default, aten.prod.dim_int)(_reduction(ops.reduce_prod))
lowers(aten.amax.default, aten.max.default)(_reduction(ops.reduce_max))
lowers(aten.amin.default, aten.min.default)(_reduction(ops.reduce_min))
lowers(aten.logsumexp.default)(_reduction(ops.reduce_logsumexp))


@lowers(aten.any.default, aten.any.dim, aten.any.dims)
def _any(out: Result, x: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    return as_type(x, "bool") if dim == [] else x.any(dim, keepdim)


@lowers(aten.var.correction)
def _variance(
    out: Result, x: Tensor, dim: Dims = None, correction: Any = None, keepdim: bool = False
) -> Tensor:
    correction = 1 if correction is None else correction
    expect(correction == int(correction), "its correction is a fraction")
    return x.var(_axes(dim), keepdim, int(correction))


@lowers(aten.argmax.default)
def _argmax(out: Result, x: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    return x.argmax(dim, keepdim)


@lowers(aten.argmin.default)
def _argmin(out: Result, x: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    return x.argmin(dim, keepdim)


@lowers(aten.max.dim)
def _max(outs: object, x: Tensor, dim: int, keepdim: bool = False) -> tuple[Tensor, Tensor]:
    return widened(x).max(dim, keepdim), widened(x).argmax(dim, keepdim)


@lowers(aten.min.dim)
def _min(outs: object, x: Tensor, dim: int, keepdim: bool = False) -> tuple[Tensor, Tensor]:
    return widened(x).min(dim, keepdim), widened(x).argmin(dim, keepdim)


@lowers(aten.cumsum.default)
def _cumsum(out: Result, x: Tensor, dim: int, dtype: object = None) -> Tensor:
    expect(out.dtype != "bool", "it sums into bools")
    return ops.cumsum(widened(x, out.dtype), dim, name=out.node.name)


@lowers(aten.cumprod.default)
def _cumprod(out: Result, x: Tensor, dim: int, dtype: object = None) -> Tensor:
    return ops.cumprod(widened(x, out.dtype), dim, name=out.node.name)


@lowers(aten._softmax.default)
def _softmax(out: Result, x: Tensor, dim: int, half_to_float: bool) -> Tensor:
    return ops.softmax(as_type(x, out.dtype), dim, name=out.node.name)


@lowers(aten._log_softmax.default)
def _log_softmax(out: Result, x: Tensor, dim: int, half_to_float: bool) -> Tensor:
    return ops.log_softmax(as_type(x, out.dtype), dim, name=out.node.name)


@lowers(aten.nll_loss_backward.default, aten.nll_loss2d_backward.default)
def _nll_loss_backward(
    out: Result,
    seed: Tensor,
    x: Tensor,
    target: Tensor,
    weight: Tensor | None,
    reduction: int,
    ignore_index: int,
    total_weight: Tensor,
) -> Tensor:
    """PyTorch's decomposition scatters into a matrix of zeros, which would have to be stored."""
    slope = -widened(seed) / widened(total_weight) if reduction == _MEAN else -widened(seed)
    counts = target != ignore_index
    if weight is not None:
        slope = slope * ops.gather(widened(weight), te.select(counts, target, 0))
    d = min(1, x.ndim - 1)
    classes = ops.range(x.shape[d]).astype("int32").reshape(-1, *[1] * (x.ndim - d - 1))
    slope = ops.unsqueeze(te.select(counts, slope, 0), d)
    return te.select(ops.unsqueeze(target, d).astype("int32") == classes, slope, 0)
