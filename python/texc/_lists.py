"""Arguments that are one thing or a list of them."""

from typing import Any, TypeVar

from ._core import Axis, Error, Tensor

T = TypeVar("T")


def listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, tuple | list) else [given]


def as_tensors(given: Any, role: str) -> list[Tensor]:
    return _list_of(Tensor, given, f"{role} must hold texc's tensors, but holds")


def as_axes(given: Any, user: str) -> list[Axis]:
    return _list_of(Axis, given, f"the axis of {user} must be made by reduce_axis, but is")


def _list_of(kind: type[T], given: Any, complaint: str) -> list[T]:
    items = listed(given)
    for item in items:
        if not isinstance(item, kind):
            raise Error(f"{complaint} {type(item).__name__}")
    return items
