"""Assignment to tensors. Stages never change, so it is Python's object that comes to mean another.

Within a `jit` function, a slice or a reshaping is a *view*, as in NumPy: it and its base see what
is assigned to the other. Elsewhere it is a value, since a placeholder must stay one.
"""

import operator
from collections.abc import Callable
from typing import Any

from . import _core, ops
from ._core import Error, Tensor
from ._numbers import ARITHMETIC
from ._trace_state import current_trace

__all__ = ["in_place"]


class Argument(Tensor):
    """An array of the caller's. Assigning to it changes that array."""

    _replacement: Tensor | None = None
    """From `in_place`."""
    _must_be_contiguous = False
    """Whether an assignment relies on a reshaping of it being a view."""


class View(Tensor):
    _base: Tensor
    _index: tuple[Any, ...] | None
    """That of a slice."""
    _from_base: Callable[[Tensor], Tensor]
    _into_base: Callable[[Tensor], Tensor]
    _is_reshaping = False


def view(
    base: Tensor,
    from_base: Callable[[Tensor], Tensor],
    into_base: Callable[[Tensor], Tensor],
    index: tuple[Any, ...] | None = None,
) -> Tensor:
    """`into_base` takes a new value for the view, and gives the new value of its base."""
    trace = current_trace.get()
    if trace is None:
        return Tensor(from_base(base))
    result = View(from_base(base))
    result._base, result._index = base, index
    result._from_base, result._into_base = from_base, into_base
    trace.views[id(result)] = result
    return result


def reshaped(base: Tensor, reshape: Callable[[Tensor], Tensor]) -> Tensor:
    result = view(base, reshape, lambda value: ops.reshape(value, base.shape))
    if isinstance(result, View):
        result._is_reshaping = True
    return result


def _expect_shared_memory(met: View) -> None:
    """For a view that an assignment meets. NumPy may copy to reshape what is not contiguous."""
    base = met._base
    if not met._is_reshaping:
        return
    if isinstance(base, Argument):
        base._must_be_contiguous = True
    elif isinstance(base, View) and not base._is_reshaping:
        raise Error(
            "an assignment meets a reshaped slice or transpose, which may or may not share memory\n"
            "note: write .copy().reshape(...), or assign to the slice itself"
        )


def assign(target: Tensor, value: Tensor) -> None:
    if isinstance(target, View):
        _expect_shared_memory(target)
        return assign(target._base, target._into_base(value))
    _replace(target, value)


def _replace(target: Tensor, value: Tensor) -> None:
    target._become(value)
    trace = current_trace.get()
    for each in list(trace.views.values()) if trace else []:
        if each._base is target:
            _expect_shared_memory(each)
            _replace(each, each._from_base(target))


def _fitted(target: Tensor, value: Tensor) -> Tensor:
    kinds = ("bool", "int", "float", "complex")
    own, given = ([kind in t.dtype for kind in kinds].index(True) for t in (target, value))
    if given > own:
        raise Error(f"a tensor of {target.dtype} cannot be updated with {value.dtype}")
    return ops.broadcast_to(value.astype(target.dtype), target.shape)


def in_place(value: Tensor, input: Tensor) -> Tensor:
    """`value`, as an output that a call writes into the array of the placeholder `input`."""
    if not isinstance(input, Argument):
        return _core._in_place(value, input)
    input._replacement = _fitted(input, value)
    return Tensor(input._replacement)


def _augmented(method: str) -> Callable[[Tensor, Any], Any]:
    def update(target: Tensor, other: Any) -> Any:
        if current_trace.get() is None:
            return NotImplemented
        value = getattr(operator, method)(target, other)
        if not isinstance(value, Tensor):  # A scalar has met the axes of a stage.
            return value
        assign(target, _fitted(target, value))
        return target

    return update


def add_methods() -> None:
    for method in (*ARITHMETIC, "matmul"):
        setattr(Tensor, f"__i{method}__", _augmented(f"__{method}__"))
