"""Tuples, lists and dicts within each other, taken apart and put together again."""

import dataclasses
from collections.abc import Callable, Hashable, Iterator
from typing import Any


@dataclasses.dataclass(frozen=True, slots=True)
class Branch:
    """A container, as something that can be hashed."""

    kind: type
    keys: tuple[Hashable, ...]
    """A dict's keys."""
    parts: tuple[Any, ...]


def folded(value: Any, leaf: Callable[[Any], Any]) -> Any:
    """`value` with a `Branch` for each container, and `leaf` of all else, in order."""
    kind = type(value)
    if kind is dict:
        return Branch(dict, tuple(value), tuple([folded(part, leaf) for part in value.values()]))
    if kind is list or kind is tuple or (issubclass(kind, tuple) and hasattr(kind, "_make")):
        return Branch(kind, (), tuple([folded(part, leaf) for part in value]))
    return leaf(value)


def unfolded(tree: Any, leaf: Callable[[Any], Any]) -> Any:
    """The containers again, with `leaf` of what is in them."""
    if type(tree) is not Branch:
        return leaf(tree)
    parts = [unfolded(part, leaf) for part in tree.parts]
    if tree.kind is dict:
        return dict(zip(tree.keys, parts, strict=True))
    return getattr(tree.kind, "_make", tree.kind)(parts)


def named_leaves(tree: Any, name: str) -> Iterator[tuple[str, Any]]:
    """Each leaf with its path, as in "weights_0"."""
    if type(tree) is not Branch:
        yield name, tree
        return
    for key, part in zip(tree.keys or range(len(tree.parts)), tree.parts, strict=True):
        yield from named_leaves(part, f"{name}_{key}")
