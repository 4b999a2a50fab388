"""Stages that depend on their own earlier elements: running reductions and recurrences."""

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, overload

from . import _core, _reducers
from ._core import Error, Tensor
from ._definitions import axes_for, compute, names_for
from ._lists import as_tensors

if TYPE_CHECKING:
    from ._core import _DType, _Shape, _Value

__all__ = ["recurrence", "scan", "state"]


def state(shape: "_Shape", dtype: "_DType" = "float32", name: str = "state") -> Tensor:
    """Stands for a tensor that `recurrence` will define, so that stages can read it already."""
    return _core._state(shape, dtype, name)


@overload
def recurrence(
    shape: "_Shape", body: "Callable[..., _Value]", /, dtype: "_DType" = ..., name: str = ...
) -> Tensor: ...
@overload
def recurrence(state: Tensor, definition: Tensor, /) -> Tensor: ...
@overload
def recurrence(states: Sequence[Tensor], definitions: Sequence[Tensor], /) -> list[Tensor]: ...
def recurrence(
    first: Any, second: Any, /, dtype: "_DType" = "float32", name: str = "recurrence"
) -> Tensor | list[Tensor]:
    """Tensors whose elements read earlier ones of their own, along any axis.

    `recurrence(shape, body)` is one stage, where `body` takes the tensor itself and then its
    indices. `recurrence(states, definitions)` makes each `state` mean its definition.
    """
    if not _holds_tensors(first):
        itself = state(first, dtype, name)
        return recurrence(itself, compute(first, functools.partial(second, itself), name))
    results = _core._recurrence(as_tensors(first, "states"), as_tensors(second, "definitions"))
    return results[0] if isinstance(first, Tensor) else results


@overload
def scan(
    shape: "_Shape",
    fcompute: "Callable[..., _Value]",
    axis: int = ...,
    reducer: _reducers.Reducer = ...,
    name: str = ...,
) -> Tensor: ...
@overload
def scan(
    shape: "_Shape",
    fcompute: "Callable[..., Sequence[_Value]]",
    axis: int = ...,
    reducer: _reducers.Reducer = ...,
    name: str | Sequence[str] = ...,
) -> tuple[Tensor, ...]: ...
@overload
def scan(
    init: Tensor, update: Tensor, state_placeholder: Tensor, inputs: object = ..., name: str = ...
) -> Tensor: ...
@overload
def scan(
    init: Sequence[Tensor],
    update: Sequence[Tensor],
    state_placeholder: Sequence[Tensor],
    inputs: object = ...,
    name: str | Sequence[str] = ...,
) -> list[Tensor]: ...
def scan(*arguments: Any, **named: Any) -> Tensor | Sequence[Tensor]:
    """A running reduction, or with TVM's arguments a recurrence along dimension 0.

    In `scan(shape, fcompute, axis, reducer)`, each element combines `fcompute` at its index with
    all before it along `axis`. In `scan(init, update, state_placeholder)`, the result starts with
    the rows of `init` and goes on with those of `update`, which reads it through the placeholder.
    """
    first = arguments[0] if arguments else named.get("init")
    if _holds_tensors(first):
        return _steps(*arguments, **named)
    return _running_reduction(*arguments, **named)


def _running_reduction(
    shape: "_Shape",
    fcompute: Callable[..., Any],
    axis: int = -1,
    reducer: _reducers.Reducer = _reducers.sum,
    name: str | Sequence[str] = "scan",
) -> Tensor | tuple[Tensor, ...]:
    if not callable(fcompute):
        raise Error("scan takes a shape and a function, or the tensors init, update and state")
    axes = axes_for(shape, fcompute, name)
    if not -len(axes) <= axis < len(axes):
        raise Error(f"{name} has {len(axes)} dimensions, so it cannot run along axis {axis}")
    value = fcompute(*(each.var for each in axes))
    tuples = isinstance(value, tuple | list)
    values = value if tuples else [value]
    names = names_for(name, len(values))
    results = _core._scan(axes, axes[axis], values, reducer._for(tuples), names)
    return tuple(results) if tuples else results[0]


def _steps(
    init: Tensor | Sequence[Tensor],
    update: Tensor | Sequence[Tensor],
    state_placeholder: Tensor | Sequence[Tensor],
    inputs: object = None,
    name: str | Sequence[str] = "scan",
    tag: str = "",
    attrs: object = None,
) -> Tensor | list[Tensor]:
    """`inputs`, `tag` and `attrs` have no effect."""
    states = as_tensors(state_placeholder, "state_placeholder")
    results = _core._scan_steps(
        as_tensors(init, "init"), as_tensors(update, "update"), states, names_for(name, len(states))
    )
    return results[0] if isinstance(init, Tensor) else results


def _holds_tensors(value: object) -> bool:
    if isinstance(value, tuple | list):
        return any(isinstance(each, Tensor) for each in value)
    return isinstance(value, Tensor)
