"""Sizes, axes and stages. These take the same arguments as TVM's, where it has them."""

import functools
import inspect
import numbers
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from . import _core, _extern, _reducers
from ._arrays import borrowed, is_array
from ._core import Axis, Error, Expr, Tensor
from ._lists import as_axes, as_tensors

if TYPE_CHECKING:
    from ._core import _DType, _Shape, _Value

__all__ = [
    "compute",
    "const",
    "constant",
    "extern",
    "gradient",
    "placeholder",
    "reduce_axis",
    "scatter",
    "size_var",
    "var",
]


def var(name: str = "size", dtype: "_DType" = "int64") -> Expr:
    """A symbolic size, solved from the arguments of each call. It is always an int64."""
    if "int" not in _core._dtype(dtype):
        raise Error(
            f"{name} cannot be a {_core._dtype(dtype)}: a var is a size\n"
            f"note: for a number that each call gives, read placeholder((), dtype)[()]"
        )
    return _core._var(name)


size_var = var


def const(value: "_Value | complex", dtype: "_DType | None" = None) -> Expr:
    """`value` as a constant of type `dtype`. Without one, it takes that of what it meets."""
    if isinstance(value, complex | np.complexfloating):
        dtype = dtype or "complex64"
        if "complex" not in _core._dtype(dtype):
            raise Error(f"the literal {value} does not fit {_core._dtype(dtype)}")
        return _core.complex(const(value.real, "float64"), value.imag).astype(dtype)
    return _core._expr(value) if dtype is None else _core._const(value, dtype)


def reduce_axis(dom: "Sequence[_Value]", name: str = "k") -> Axis:
    """An axis over `lo <= k < hi`, where `dom` is (lo, hi). The bounds may read tensors."""
    if not isinstance(dom, tuple | list) or len(dom) != 2:
        raise Error(f"the range of {name} must be a pair such as (0, n), but is {dom!r}")
    return _core._reduce_axis(dom[0], dom[1], name)


def placeholder(shape: "_Shape", dtype: "_DType | None" = None, name: str = "input") -> Tensor:
    """An input, by default of float32."""
    return _core._placeholder(shape, "float32" if dtype is None else dtype, name)


def constant(data: Any, name: str = "constant") -> Tensor:
    """A tensor that holds a copy of `data`, an array on the CPU."""
    return _core._constant(borrowed(data if is_array(data) else np.array(data)), name)


@overload
def compute(
    shape: "_Shape",
    fcompute: "Callable[..., _Value]",
    name: str = ...,
    tag: str = ...,
    attrs: object = ...,
    varargs_names: Sequence[str] | None = ...,
) -> Tensor: ...
@overload
def compute(
    shape: "_Shape",
    fcompute: "Callable[..., Sequence[_Value]]",
    name: str | Sequence[str] = ...,
    tag: str = ...,
    attrs: object = ...,
    varargs_names: Sequence[str] | None = ...,
) -> tuple[Tensor, ...]: ...
def compute(
    shape: "_Shape",
    fcompute: Callable[..., Any],
    name: str | Sequence[str] = "compute",
    tag: str = "",
    attrs: object = None,
    varargs_names: Sequence[str] | None = None,
) -> Tensor | tuple[Tensor, ...]:
    """A stage that holds `fcompute(i, j, ...)` at each index; its loops take those names.

    Where `fcompute` gives a tuple, so does this, and `name` may be one for each. `tag` and `attrs`
    have no effect.
    """
    axes = axes_for(shape, fcompute, name, varargs_names or ())
    values = fcompute(*(axis.var for axis in axes))
    if not isinstance(values, tuple | list):
        return _core._compute(axes, [_core._expr(values)], names_for(name, 1))[0]
    results = _core._compute(axes, values, names_for(name, len(values)))
    return results[0] if len(results) == 1 else tuple(results)


@overload
def scatter(
    initial: Tensor,
    index: "_Shape",
    value: "_Value",
    axis: Axis | Sequence[Axis],
    reducer: _reducers.Reducer = ...,
    name: str = ...,
    where: "_Value | None" = ...,
) -> Tensor: ...
@overload
def scatter(
    initial: Sequence[Tensor],
    index: "_Shape",
    value: "Sequence[_Value]",
    axis: Axis | Sequence[Axis],
    reducer: _reducers.Reducer = ...,
    name: str | Sequence[str] = ...,
    where: "_Value | None" = ...,
) -> tuple[Tensor, ...]: ...
def scatter(
    initial: Tensor | Sequence[Tensor],
    index: "_Shape",
    value: Any,
    axis: Axis | Sequence[Axis],
    reducer: _reducers.Reducer = _reducers.sum,
    name: str | Sequence[str] = "scatter",
    where: "_Value | None" = None,
) -> Tensor | tuple[Tensor, ...]:
    """A copy of `initial` into which, at each point of `axis`, `value` is combined at `index`.

    Repeated indices all count, and one out of range is an error. For a reducer of tuples, `initial`
    and `value` are tuples.
    """
    starts = as_tensors(initial, "initial")
    tuples = not isinstance(initial, Tensor)
    axes = as_axes(axis, "scatter")
    names = names_for(name, len(starts))
    results = _core._scatter(starts, axes, index, value, reducer._for(tuples), names, where)
    return tuple(results) if tuples else results[0]


def extern(
    shape: "_Shape",
    inputs: Sequence[Tensor],
    fcompute: Callable[[list[Any], list[Any]], object],
    name: str = "extern",
    dtype: "_DType | None" = None,
) -> Tensor:
    """A stage that `fcompute(ins, outs)` computes at each call, by default of the first's type.

    It writes to `outs[0]`, which starts as zeros, or returns the result. Both lists hold NumPy
    arrays of its own, which it may keep.
    """
    inputs = as_tensors(inputs, "inputs")
    result = placeholder(shape, inputs[0].dtype if dtype is None and inputs else dtype, name)
    return _core._extern(inputs, [result], functools.partial(_extern.fill, fcompute, name))[0]


def gradient(
    output: Tensor | Sequence[Tensor],
    inputs: Tensor | Sequence[Tensor],
    head: Tensor | Sequence[Tensor] | None = None,
    name: str | Sequence[str] = (),
) -> list[Tensor]:
    """For each of `inputs`, the gradient of the sum of `output * head`, or just of `output`.

    `name` may give one for each result. By default the gradient of X is called dX.
    """
    outputs, inputs = as_tensors(output, "output"), as_tensors(inputs, "inputs")
    seeds = [] if head is None else as_tensors(head, "head")
    return _core._gradient(outputs, inputs, seeds, names_for(name, len(inputs)))


def names_for(name: str | Sequence[str], count: int) -> list[str]:
    if not isinstance(name, str):
        return list(name)
    return [name] if count == 1 else [f"{name}_{i}" for i in range(count)]


def axes_for(
    shape: Any, function: Callable[..., Any], stage: object, more_names: Sequence[str] = ()
) -> list[Axis]:
    """An axis for each extent, named after the parameter of `function` that receives it."""
    extents = [shape] if isinstance(shape, Expr | numbers.Number) else list(shape)
    signature = inspect.signature(function)
    try:
        signature.bind(*extents)
    except TypeError:
        raise Error(
            f"{stage} has {len(extents)} dimensions, but its function takes {signature}"
        ) from None
    parameters = signature.parameters.values()
    names = [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD] + list(more_names)
    names += [f"i{d}" for d in range(len(names), len(extents))]
    return [_core._axis(extent, name) for extent, name in zip(extents, names, strict=False)]
