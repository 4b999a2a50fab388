"""The numbers of a `jit` function that are not compiled in, so that one kernel serves all values.

The body gets a `Number` for each int or float argument. It takes the type of the tensor that it
meets, as a literal does. A body may also need the value itself, in `if eps > 0` or in
`range(x.shape[0])`. That *pins* the number or the extent: tracing starts again with the plain
value, and the function keeps a kernel for each such value.
"""

import dataclasses
import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from . import _core
from ._core import Expr, Tensor
from ._trace_state import current_trace

ARITHMETIC = [
    "add",
    "sub",
    "mul",
    "truediv",
    "floordiv",
    "mod",
    "pow",
    "and",
    "or",
    "xor",
    "lshift",
    "rshift",
]
"""Python's binary operators, by the names of their methods."""

Pin = tuple[int, int]
"""A position among a call's arrays and numbers, and then a dimension, or -1 for the number."""


@dataclasses.dataclass
class Pinned(BaseException):
    """Ends a trace. It is no `Exception`, so that it passes the body's own handlers."""

    pins: frozenset[Pin]


class Number:
    """An int64 or a float64 that is known at each call. `pins` are all that it depends on."""

    __array_ufunc__ = None

    def __init__(self, value: Expr, pins: frozenset[Pin]) -> None:
        self._value = value
        self._pins = pins

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """For `isinstance(eps, float)`."""
        return float if self._value.dtype == "float64" else int

    def _pin(self, *_: object) -> NoReturn:
        raise Pinned(self._pins)

    def __getattr__(self, name: str) -> Any:
        if hasattr(self.__class__, name):
            self._pin()
        raise AttributeError(f"{self.__class__.__name__!r} object has no attribute {name!r}")

    def __neg__(self) -> "Number":
        return Number(-self._value, self._pins)

    __bool__ = __index__ = __float__ = __complex__ = __hash__ = __repr__ = __format__ = _pin
    __pos__ = __abs__ = __invert__ = __round__ = __floor__ = __ceil__ = __trunc__ = _pin
    __divmod__ = __rdivmod__ = __array__ = _pin


def _as_number(value: Any) -> Number | None:
    """Also for a plain number, and for arithmetic on the extents of the arguments."""
    if type(value) is Number:
        return value
    if isinstance(value, int | float):
        dtype = "float64" if isinstance(value, float) or abs(value) >= 1 << 63 else "int64"
        return Number(_core._const(value, dtype), frozenset())
    trace = current_trace.get()
    if trace is None or not isinstance(value, Expr):
        return None
    sizes = _core._sizes_of(value)
    if not sizes or not all(size in trace.sizes for size in sizes):
        return None
    return Number(value, frozenset(trace.sizes[size] for size in sizes))


def demand_value(e: Expr) -> None:
    if (number := _as_number(e)) is not None:
        number._pin()


def of_sizes(method: str, a: Any, b: Any) -> Number | None:
    """`a method b` if that is float arithmetic on numbers and extents, as in `n ** -0.5`."""
    if current_trace.get() is None or method not in ("add", "sub", "mul", "truediv", "pow"):
        return None
    x, y = _as_number(a), _as_number(b)
    if x is None or y is None:
        return None
    if method != "truediv" and "float64" not in (x._value.dtype, y._value.dtype):
        return None
    value = getattr(operator, method)(x._value.astype("float64"), y._value.astype("float64"))
    return Number(value, x._pins | y._pins)


def _infix(method: str, reflected: bool) -> Callable[[Number, Any], Any]:
    def apply(self: Number, other: Any) -> Any:
        result = of_sizes(method, *((other, self) if reflected else (self, other)))
        if result is not None:
            return result
        if isinstance(other, Tensor | Expr):
            return NotImplemented
        if method in ("add", "sub") and type(other) is int and abs(other) < 1 << 32:  # step + 1
            a, b = (other, self._value) if reflected else (self._value, other)
            return Number(getattr(operator, method)(a, b), self._pins)
        self._pin()

    return apply


for _method in ARITHMETIC:
    setattr(Number, f"__{_method}__", _infix(_method, False))
    setattr(Number, f"__r{_method}__", _infix(_method, True))
for _method in ["eq", "ne", "lt", "le", "gt", "ge"]:
    setattr(Number, f"__{_method}__", _infix(_method, False))


def scalar(value: Any) -> Expr:
    """A number or an expression in its own type, without pinning it."""
    return value._value if type(value) is Number else _core._expr(value)


def typed(function: str, operands: Sequence[Any], first_value: int) -> list[Any]:
    """`operands`, with each `Number` in the type that a literal in its place would take."""
    values = operands[first_value:]
    numbers = [value for value in values if type(value) is Number]
    if not numbers or function.startswith("random_"):
        return [each._value if type(each) is Number else each for each in operands]
    others = [value for value in values if isinstance(value, Tensor | Expr)]
    # A constant power is a few products.
    if not others or (function in ("pow", "power") and type(values[1]) is Number):
        numbers[-1]._pin()
    samples: list[Any] = [_core._const(0, other.dtype) for other in others]
    samples += [math.pi if isinstance(number, float) else 1 for number in numbers]
    dtype = functools.reduce(functools.partial(_core.select, True), samples).dtype
    # A literal must fit a narrow integer. In an index or a mask, a constant makes faster code.
    is_index = all(isinstance(other, Expr) for other in others)
    if "int" in dtype and (dtype != "int64" or is_index):
        numbers[0]._pin()
    return [
        each._value.astype(dtype) if type(each) is Number and i >= first_value else each
        for i, each in enumerate(operands)
    ]
