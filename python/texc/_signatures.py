"""What the arguments of a call of a `jit` function have in common with those of other calls."""

import enum
import functools
import inspect
import math
import types
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _arrays, _core, _trees
from ._core import Error
from ._numbers import Pin


class ArrayType(NamedTuple):
    dtype: str
    ones: tuple[bool, ...]
    """Whether each extent is 1, and so broadcasts."""


class NumberType(NamedTuple):
    dtype: str


class Static:
    """Any other argument. 1, 1.0 and True differ, and so do 0.0 and -0.0."""

    def __init__(self, value: Any) -> None:
        self.value = value
        self._key = (
            type(value),
            repr(value) if isinstance(value, float | complex | slice) else value,
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Static) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)


_dtype_name = functools.lru_cache(_core._dtype)
_IMMUTABLE = (type(None), type, slice, enum.Enum, types.EllipsisType, types.ModuleType)


def _is_a_value(value: Any) -> bool:
    """False for an object that could change and still be equal to what it was."""
    by_content = isinstance(value, Hashable) and type(value).__hash__ is not object.__hash__
    is_function = inspect.isroutine(value) or (callable(value) and hasattr(value, "__name__"))
    is_type = type(value).__name__ == "dtype"
    return by_content or is_function or is_type or isinstance(value, _IMMUTABLE)


class Arguments:
    """Those of one call."""

    def __init__(self, positional: Sequence[Any], named: Mapping[str, Any]) -> None:
        self.values: list[Any] = []
        """The arrays and the numbers, in order."""
        self.signature: Hashable = _trees.folded((tuple(positional), dict(named)), self._describe)

    def _describe(self, value: Any) -> Hashable:
        if isinstance(value, np.generic):
            value = value.item()
        if _arrays.is_array(value):
            self.values.append(value)
            return ArrayType(_dtype_name(value.dtype), tuple([bool(n == 1) for n in value.shape]))
        if type(value) is float and math.isfinite(value):
            self.values.append(value)
            return NumberType("float64")
        if type(value) is int and -(1 << 63) <= value < 1 << 63:
            self.values.append(value)
            return NumberType("int64")
        if not _is_a_value(value):
            raise Error(
                f"a jit function cannot take a {type(value).__name__}, which could change unseen\n"
                "note: pass arrays, numbers, texts, functions, and tuples, lists or dicts of those"
            )
        return Static(value)

    def at(self, pin: Pin) -> Any:
        position, dimension = pin
        value = self.values[position]
        return value if dimension < 0 else int(value.shape[dimension])

    def key(self, pins: Sequence[Pin]) -> Hashable:
        return tuple([repr(self.at(pin)) for pin in pins])
