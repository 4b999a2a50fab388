"""Reductions: the built-in ones, and `comm_reducer` for the user's own."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, overload

from . import _core
from ._core import Axis, Error, Expr, Tensor
from ._lists import as_axes, listed

if TYPE_CHECKING:
    from ._core import _Value

__all__ = ["Reducer", "all", "any", "argmax", "argmin", "comm_reducer", "max", "min", "prod", "sum"]


class Reducer:
    """An associative way to combine values, or tuples of values. `comm_reducer` makes one."""

    def __init__(
        self, name: str, combine: Callable[[Any, Any], Any], make: Callable[[bool], _core._Reducer]
    ) -> None:
        self._name = name
        self._combine = combine
        self._make = make

    def __repr__(self) -> str:
        return f"<texc.Reducer {self._name}>"

    def _for(self, tuples: bool) -> _core._Reducer:
        return self._make(tuples)

    @overload
    def __call__(
        self,
        expr: "_Value",
        axis: Axis | Sequence[Axis],
        where: "_Value | None" = ...,
        init: "_Value | None" = ...,
    ) -> Expr: ...
    @overload
    def __call__(
        self,
        expr: "Sequence[_Value]",
        axis: Axis | Sequence[Axis],
        where: "_Value | None" = ...,
        init: "Sequence[_Value] | None" = ...,
    ) -> tuple[Expr, ...]: ...
    @overload
    def __call__(self, *operands: "_Value") -> Expr: ...
    @overload
    def __call__(
        self, x: Tensor, /, *, axis: int | Sequence[int] | None = ..., keepdims: bool = ...
    ) -> Tensor: ...
    def __call__(self, *arguments: Any, **named: Any) -> Any:
        """Reduces `expr` over `axis`, where `where` holds, starting from `init`.

        Given only values, as in `max(x, 0)`, it combines those. Given a whole tensor, it is that
        tensor's method of the same name.
        """
        if arguments and _is_whole(arguments[0]) and self in (sum, prod, min, max, any, all):
            if len(arguments) > 1 and self in (min, max):
                raise Error(
                    f"{self._name}(tensor, value) could mean two things\n"
                    f"note: write {self._name}(tensor, axis=...) or {self._name}imum(tensor, value)"
                )
            return getattr(arguments[0], self._name)(*arguments[1:], **named)
        if named or len(arguments) < 2 or isinstance(arguments[1], Axis | tuple | list):
            return self._reduce(*arguments, **named)
        return functools.reduce(self._combine, map(_core._expr, arguments))

    def _reduce(self, expr: Any, axis: Any = None, where: Any = None, init: Any = None) -> Any:
        tuples = isinstance(expr, tuple | list)
        results = self._for(tuples)(expr, as_axes(axis, self._name), where)
        total = tuple(results) if tuples else results[0]
        return total if init is None else self._combine(init, total)


def _is_whole(value: object) -> bool:
    return isinstance(value, Tensor) and value.ndim > 0


@overload
def argmin(expr: "_Value", axis: Axis, where: "_Value | None" = ...) -> Expr: ...
@overload
def argmin(expr: Tensor, axis: int | None = ..., *, keepdims: bool = ...) -> Tensor: ...
def argmin(expr: Any, axis: Any = None, where: Any = None, **named: Any) -> Any:
    """The axis's value at the first least value or the first NaN, and -1 over nothing."""
    if _is_whole(expr) and where is None:
        return expr.argmin(axis, **named)
    return _core._argmin(expr, axis, where, **named)


@overload
def argmax(expr: "_Value", axis: Axis, where: "_Value | None" = ...) -> Expr: ...
@overload
def argmax(expr: Tensor, axis: int | None = ..., *, keepdims: bool = ...) -> Tensor: ...
def argmax(expr: Any, axis: Any = None, where: Any = None, **named: Any) -> Any:
    """The same for the greatest value."""
    if _is_whole(expr) and where is None:
        return expr.argmax(axis, **named)
    return _core._argmax(expr, axis, where, **named)


def comm_reducer(
    fcombine: Callable[[Any, Any], Any],
    fidentity: Callable[..., Any],
    name: str = "reduce",
    commutative: bool = False,
) -> Reducer:
    """A reducer of your own, of values or of tuples.

    `fcombine(earlier, later)` must be associative, and `fidentity` takes each value's type.
    Operands keep their order unless `fcombine` is seen to be symmetric, or is `commutative`.
    """

    def exprs(values: Any) -> list[Expr]:
        return list(map(_core._expr, listed(values)))

    def make(tuples: bool) -> _core._Reducer:
        operand = tuple if tuples else operator.itemgetter(0)
        return _core._comm_reducer(
            lambda a, b: exprs(fcombine(operand(a), operand(b))),
            lambda dtypes: exprs(fidentity(*dtypes)),
            name,
            commutative,
        )

    return Reducer(name, fcombine, make)


sum = Reducer("sum", operator.add, lambda _: _core._sum)
"""`sum(x, axis=k, where=c)`. A sum of bools counts them."""
prod = Reducer("prod", operator.mul, lambda _: _core._prod)
"""The product."""
min = Reducer("min", _core.minimum, lambda _: _core._min)
"""The least value; NaN if any is."""
max = Reducer("max", _core.maximum, lambda _: _core._max)
"""The greatest value; NaN if any is."""
any = Reducer("any", operator.or_, lambda _: _core._any)
"""Whether some bool holds."""
all = Reducer("all", operator.and_, lambda _: _core._all)
"""Whether every bool holds."""
