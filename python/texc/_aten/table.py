"""The table of lowerings: a function over texc's tensors for each ATen operator that it knows."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import torch

from .. import _core
from .._core import Tensor

LOWERINGS: dict[Any, Callable[..., Any]] = {}


class Unsupported(Exception):
    """PyTorch is to run the operator. Any `texc.Error` from a lowering means the same."""


@dataclasses.dataclass(frozen=True)
class Result:
    """What the graph expects of an operator. A lowering may give any type, which is then cast."""

    shape: Sequence[Any]
    dtype: str
    node: torch.fx.Node


def lowers(*operators: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """The function takes a `Result`, and then the operator's arguments.

    For several results it takes a list, with None for each that nothing uses.
    """

    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        LOWERINGS.update(dict.fromkeys(operators, function))
        return function

    return register


def expect(condition: object, otherwise: str) -> None:
    if not condition:
        raise Unsupported(otherwise)


def same_extent(a: Any, b: Any) -> bool:
    return _core._expr(a).same_as(_core._expr(b))


def wide(dtype: str) -> str:
    """The type in which PyTorch computes a result of this one."""
    return {"float16": "float32", "bfloat16": "float32", "bool": "uint8"}.get(dtype, dtype)


def as_type(x: Tensor, dtype: str) -> Tensor:
    return x if x.dtype == dtype else x.astype(dtype)


def widened(x: Tensor, dtype: str | None = None) -> Tensor:
    """`x` as an operand of an operator whose result has this type."""
    return as_type(as_type(x, dtype or x.dtype), wide(dtype or x.dtype))
