"""ATen's operators that move elements: views, joins, gathers and scatters."""

from collections.abc import Sequence
from typing import Any

import torch

from .. import _core as te
from .. import ops
from .._core import Expr, Tensor
from .._definitions import compute
from .._indexing import assigned, indexed
from .._operators import as_tensor
from .table import Result, as_type, expect, lowers, widened

aten = torch.ops.aten


def _at(x: Tensor, dim: int, item: Any) -> tuple[Any, ...]:
    expect(x.ndim > 0, "it indexes a scalar")
    return (*[slice(None)] * (dim % x.ndim), item)


@lowers(
    aten.view.default,
    aten._unsafe_view.default,
    aten.squeeze.dim,
    aten.squeeze.dims,
    aten.unsqueeze.default,
)
def _reshape(out: Result, x: Tensor, *_: object) -> Tensor:
    return ops.reshape(x, out.shape, name=out.node.name)


@lowers(aten.expand.default)
def _expand(out: Result, x: Tensor, *_: object, **__: object) -> Tensor:
    return ops.broadcast_to(x, out.shape, name=out.node.name)


@lowers(aten.permute.default)
def _permute(out: Result, x: Tensor, dims: Sequence[int]) -> Tensor:
    return ops.transpose(x, dims, name=out.node.name) if dims else x


@lowers(aten.slice.Tensor)
def _slice(
    out: Result, x: Tensor, dim: int = 0, start: Any = None, end: Any = None, step: Any = 1
) -> Tensor:
    first = 0 if start is None else start
    if not isinstance(first, int):
        first = te.select(first < 0, te.maximum(first + x.shape[dim], 0), first)
    elif first < 0:
        first = te.maximum(x.shape[dim] + first, 0)
    return _moved(out, x, dim, lambda i: first + i * step)


def _moved(out: Result, x: Tensor, dim: int, source: Any) -> Tensor:
    d = dim % x.ndim
    return compute(out.shape, lambda *at: x(*at[:d], source(at[d]), *at[d + 1 :]), out.node.name)


@lowers(aten.select.int)
def _select(out: Result, x: Tensor, dim: int, index: Any) -> Tensor:
    return indexed(x, _at(x, dim, index))


@lowers(aten.split_with_sizes.default)
def _split(outs: Sequence[Result | None], x: Tensor, sizes: Sequence[Any], dim: int = 0) -> Any:
    parts = ops.split(x, sizes, dim)
    return [parts] if isinstance(parts, Tensor) else parts


@lowers(aten.flip.default)
def _flip(out: Result, x: Tensor, dims: Sequence[int]) -> Tensor:
    flipped = {d % max(x.ndim, 1) for d in dims}
    return indexed(x, tuple(slice(None, None, -1 if d in flipped else None) for d in range(x.ndim)))


@lowers(aten.roll.default)
def _roll(out: Result, x: Tensor, shifts: Sequence[Any], dims: Sequence[int] = ()) -> Tensor:
    if not dims:
        return _roll(out, x.flatten(), shifts, [0]).reshape(out.shape)
    expect(x.ndim > 0, "it indexes a scalar")

    def read(*at: Expr) -> Expr:
        source = list(at)
        for shift, d in zip(shifts, dims, strict=True):
            source[d] = (source[d] - shift) % x.shape[d]
        return x(*source)

    return compute(x.shape, read, out.node.name)


@lowers(aten.repeat.default)
def _repeat(out: Result, x: Tensor, repeats: Sequence[Any]) -> Tensor:
    return ops.tile(x.reshape([1] * (len(repeats) - x.ndim) + list(x.shape)), repeats)


@lowers(aten.cat.default)
def _concat(out: Result, parts: Sequence[Tensor], dim: int = 0) -> Tensor:
    return ops.concat([as_type(part, out.dtype) for part in parts], dim, name=out.node.name)


def _padded(x: Tensor, padding: Sequence[Any], mode: str, value: Any = 0) -> Tensor:
    """PyTorch lists the last dimension first."""
    return ops.pad(x, padding[-2::-2], padding[::-2], mode, value)


@lowers(aten.constant_pad_nd.default)
def _pad(out: Result, x: Tensor, pad: Sequence[Any], value: Any = 0) -> Tensor:
    return _padded(x, pad, "constant", value)


@lowers(aten.tril.default)
def _lower_triangle(out: Result, x: Tensor, diagonal: Any = 0) -> Tensor:
    return ops.tril(x, diagonal=diagonal)


@lowers(aten.triu.default)
def _upper_triangle(out: Result, x: Tensor, diagonal: Any = 0) -> Tensor:
    return ops.triu(x, diagonal=diagonal)


@lowers(aten.embedding.default)
def _embedding(out: Result, weight: Tensor, indices: Tensor, *_: object, **__: object) -> Tensor:
    return ops.gather(weight, indices, name=out.node.name)


@lowers(aten.index_select.default)
def _index_select(out: Result, x: Tensor, dim: int, index: Tensor) -> Tensor:
    return ops.gather(x, index.flatten(), dim, name=out.node.name)


@lowers(aten.gather.default)
def _gather(out: Result, x: Tensor, dim: int, index: Tensor, sparse_grad: bool = False) -> Tensor:
    return ops.gather_elements(x, index, dim, name=out.node.name)


def _index(indices: Sequence[Tensor | None]) -> tuple[Any, ...]:
    is_mask = any(each is not None and each.dtype in ("bool", "uint8") for each in indices)
    expect(not is_mask, "a mask decides a size")
    return tuple(slice(None) if each is None else each for each in indices)


@lowers(aten.index.Tensor)
def _read(out: Result, x: Tensor, indices: Sequence[Tensor | None]) -> Tensor:
    return indexed(x, _index(indices))


@lowers(aten.index_put.default)
def _write(
    out: Result,
    x: Tensor,
    indices: Sequence[Tensor | None],
    values: Tensor,
    accumulate: bool = False,
) -> Tensor:
    values = as_type(values, out.dtype)
    mask = indices[0]
    if (
        len(indices) == 1
        and mask is not None
        and mask.dtype == "bool"
        and values.ndim == 0
        and not accumulate
    ):
        return assigned(x, mask, values)
    return assigned(x, _index(indices), values, "sum" if accumulate else "last")


@lowers(aten.slice_scatter.default)
def _slice_scatter(
    out: Result,
    x: Tensor,
    source: Tensor,
    dim: int = 0,
    start: Any = None,
    end: Any = None,
    step: int = 1,
) -> Tensor:
    return assigned(x, _at(x, dim, slice(start, end, step)), as_type(source, out.dtype))


@lowers(aten.select_scatter.default)
def _select_scatter(out: Result, x: Tensor, source: Tensor, dim: int, index: Any) -> Tensor:
    expect(not isinstance(index, Expr), "a symbolic position may be negative")
    return assigned(x, _at(x, dim, index), as_type(source, out.dtype))


@lowers(aten.scatter.src, aten.scatter.value)
def _scatter(out: Result, x: Tensor, dim: int, index: Tensor, source: Any) -> Tensor:
    if not isinstance(source, Tensor):
        source = ops.broadcast_to(as_tensor(te._const(source, out.dtype)), index.shape)
    return ops.scatter_reduce(x, index, source, dim, "last", name=out.node.name)


@lowers(aten.scatter_add.default)
def _scatter_add(out: Result, x: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    return ops.scatter_add(x, index, source, dim, name=out.node.name)


@lowers(aten.scatter_reduce.two)
def _scatter_reduce(
    out: Result,
    x: Tensor,
    dim: int,
    index: Tensor,
    source: Tensor,
    reduce: str,
    include_self: bool = True,
) -> Tensor:
    return ops.scatter_reduce(x, index, source, dim, reduce, include_self, name=out.node.name)


@lowers(aten.index_add.default)
def _index_add(
    out: Result, x: Tensor, dim: int, index: Tensor, source: Tensor, alpha: Any = 1
) -> Tensor:
    expect(x.ndim > 0 and source.ndim > 0, "it indexes a scalar")
    if isinstance(alpha, Expr) or alpha != 1:
        source = as_type(widened(source) * alpha, out.dtype)
    if dim % x.ndim == 0:
        return ops.index_add(x, index.flatten(), source, name=out.node.name)
    return ops.index_add(x.swapaxes(0, dim), index.flatten(), source.swapaxes(0, dim)).swapaxes(
        0, dim
    )
