"""NumPy's indexing, as operators of the library: `x[1:, None]`, `x[rows]` and `x[mask] = 0`."""

import dataclasses
import functools
import numbers
import operator
from collections.abc import Sequence
from typing import Any

from . import _core, ops
from ._core import Error, Expr, Tensor
from ._definitions import compute, constant
from ._lists import listed
from ._operators import as_tensor
from ._trace_state import current_trace
from ._updates import Argument

_TO_THE_END = 1 << 62


def is_element(x: Tensor, index: Any) -> bool:
    """Whether `x[index]` is an expression, and not a tensor."""
    items = listed(index)
    if any(map(_is_wide, items)) or (isinstance(index, list) and _picks_rows(x, index)):
        return False
    # With too few indices, one that uses an axis is a mistake which reading an element explains.
    return len(items) >= x.ndim or any(map(_core._has_free_axes, items))


def _picks_rows(x: Tensor, index: list[Any]) -> bool:
    """`A[[0, 1]]` is an element of a matrix, as in TVM. Within `jit` it is NumPy's two rows."""
    is_plain = all(isinstance(item, numbers.Integral) for item in index)
    return is_plain and (len(index) != x.ndim or current_trace.get() is not None)


def as_view_index(index: Any) -> tuple[Any, ...] | None:
    """`index` as later updates of its tensors leave it, or None if NumPy copies for it.

    A computed position, as from `argmax`, is a plain number there. An argument is an array.
    """
    items = _as_tuple(index)
    for item in items:
        if isinstance(item, list | Argument) or (isinstance(item, Tensor) and _is_wide(item)):
            return None
    return tuple(Tensor(item) if isinstance(item, Tensor) else item for item in items)


def is_same_index(items: tuple[Any, ...], index: Any) -> bool:
    """Whether `as_view_index` gave `items` for `index`, and no tensor in it has changed since."""
    now = _as_tuple(index)
    return len(items) == len(now) and all(
        a is b or (isinstance(a, Tensor) and isinstance(b, Tensor) and a.same_as(b))
        for a, b in zip(items, now, strict=True)
    )


def _as_tuple(index: Any) -> tuple[Any, ...]:
    return index if isinstance(index, tuple) else (index,)


def _is_wide(item: Any) -> bool:
    if isinstance(item, Tensor):
        return item.ndim > 0 or item.dtype == "bool"
    return item is None or item is Ellipsis or isinstance(item, slice | list)


def element(x: Tensor, index: Any) -> Expr:
    """A negative int counts from the end. No other index does."""
    items = listed(index)
    if len(items) == x.ndim:
        items = [_from_start(item, extent) for item, extent in zip(items, x.shape, strict=True)]
    return x(*items)


def _from_start(item: Any, extent: Any) -> Any:
    return extent + int(item) if isinstance(item, numbers.Integral) and int(item) < 0 else item


def _items(x: Tensor, index: Any) -> list[Any]:
    """None, or else a slice, a position or a tensor of positions for each dimension."""
    items: list[Any] = []
    for item in _as_tuple(index):
        if isinstance(item, bool):
            raise Error("a bool is no index")
        if isinstance(item, list):
            item = constant(item, "positions")
        elif isinstance(item, Expr) and _core._sizes_of(item) is None:
            item = as_tensor(item)
        items.append(item)
    taken = sum(_width(item) for item in items)
    dots = [i for i, item in enumerate(items) if item is Ellipsis] or [len(items)]
    if taken > x.ndim or len(dots) > 1:
        raise Error(f"{x.name} has {x.ndim} dimensions, but is indexed by {index!r}")
    items[dots[0] : dots[0] + 1] = [slice(None)] * (x.ndim - taken)

    expanded: list[Any] = []
    for item in items:
        if _is_mask(item):
            first = sum(map(_width, expanded))
            found = ops.nonzero(_in_shape(item, x.shape[first : first + item.ndim]))
            expanded += [indexed(found, (slice(None), d)) for d in range(item.ndim)]
        else:
            expanded.append(item)
    return expanded


def _is_mask(item: Any) -> bool:
    return isinstance(item, Tensor) and item.dtype == "bool"


def _width(item: Any) -> int:
    return 0 if item is None or item is Ellipsis else item.ndim if _is_mask(item) else 1


def _in_shape(mask: Tensor, shape: Sequence[Any]) -> Tensor:
    """A mask must have the very shape of what it selects from, and does not broadcast."""
    for own, wanted in zip(mask.shape, shape, strict=True):
        message = "a mask has the extent {}, but selects from {}"
        mask = _core.require(mask, _core._expr(own) == wanted, message, (own, wanted))
    return mask


def _sliced(x: Tensor, items: Sequence[Any]) -> Tensor:
    """`x` under the slices alone."""
    parts = [(d, item) for d, item in enumerate(items) if isinstance(item, slice)]
    parts = [(d, item) for d, item in parts if not _is_whole(item)]
    if not parts:
        return x
    steps = [1 if item.step is None else int(item.step) for _, item in parts]
    starts, stops = [], []
    for (_, item), step in zip(parts, steps, strict=True):
        starts.append((0 if step > 0 else _TO_THE_END) if item.start is None else item.start)
        stops.append(
            (_TO_THE_END if step > 0 else -_TO_THE_END) if item.stop is None else item.stop
        )
    return ops.slice(x, starts, stops, [d for d, _ in parts], steps)


def _is_whole(item: slice) -> bool:
    return item.start is None and item.stop is None and item.step is None


def _reordered(x: Tensor, order: Sequence[int]) -> Tensor:
    return x if list(order) == sorted(order) else ops.transpose(x, list(order))


def indexed(x: Tensor, index: Any) -> Tensor:
    items = _items(x, index)
    if added := [d for d, item in enumerate(items) if item is None]:
        x = ops.unsqueeze(x, added)
    items = [slice(None) if item is None else item for item in items]
    x = _sliced(x, items)
    picked = [d for d, item in enumerate(items) if not isinstance(item, slice)]
    if not picked:
        return x

    kept = [d for d in range(x.ndim) if d not in picked]
    place = _place_of(picked)
    lists = _broadcast([items[d] for d in picked if isinstance(items[d], Tensor)])
    shape = [x.shape[d] for d in kept]
    rank = lists[0].ndim if lists else 0
    shape[place:place] = lists[0].shape if lists else ()

    def read(*at: Expr) -> Expr:
        source: dict[int, Any] = dict(zip(kept, at[:place] + at[place + rank :], strict=True))
        positions = (each(*at[place : place + rank]) for each in lists)
        for d in picked:
            is_list = isinstance(items[d], Tensor)
            position = _position(next(positions), x.shape[d]) if is_list else items[d]
            source[d] = _from_start(position, x.shape[d])
        return x(*(source[d] for d in range(x.ndim)))

    return compute(shape, read, "index")


def _place_of(picked: Sequence[int]) -> int:
    """The positions' dimensions replace those picked from, or come first if those are apart."""
    return picked[0] if picked[-1] - picked[0] < len(picked) else 0


def _broadcast(tensors: list[Tensor]) -> list[Tensor]:
    if len(tensors) < 2:
        return tensors
    return [
        _core._elementwise(tensors, operator.itemgetter(i), "index") for i in range(len(tensors))
    ]


def _position(e: Expr, extent: Any) -> Expr:
    if "int" not in e.dtype:
        raise Error(f"an index must be of an integer type, but is {e.dtype}")
    if e.dtype.startswith("u"):
        return e
    e = e.astype("int64")
    return _core.select(e < 0, e + extent, e)


@dataclasses.dataclass
class _Range:
    """The elements `first + step * i`, for `0 <= i < count`, of one dimension."""

    first: Any
    step: int
    count: Any

    def place(self, at: Expr) -> Expr:
        return (at - self.first) // self.step

    def holds(self, at: Expr) -> Expr:
        inside = (self.place(at) >= 0) & (self.place(at) < self.count)
        return inside if abs(self.step) == 1 else inside & ((at - self.first) % self.step == 0)


def _range(item: slice, extent: Any, count: Any) -> _Range:
    step = 1 if item.step is None else int(item.step)
    if item.start is None:
        return _Range(0 if step > 0 else extent - 1, step, count)
    start = _core._expr(item.start)
    back = int(step < 0)
    wrapped = _core.maximum(start + extent, -back)
    return _Range(
        _core.select(start < 0, wrapped, _core.minimum(start, extent - back)), step, count
    )


def assigned(x: Tensor, index: Any, value: Tensor, reduce: str = "last") -> Tensor:
    """A copy of `x` with `value` at `index`. `reduce` is for indices that are tensors."""
    if _is_mask(index) and index.ndim <= x.ndim and value.ndim == 0 and reduce == "last":
        rest = (..., *[None] * (x.ndim - index.ndim))
        return _core.select(indexed(_in_shape(index, x.shape[: index.ndim]), rest), value, x)
    items = _items(x, index)
    target = indexed(x, tuple(items))
    while value.ndim > target.ndim:
        value = ops.squeeze(value, 0)
    value = ops.broadcast_to(value, target.shape)
    if any(isinstance(item, Tensor) for item in items):
        return _scattered(x, items, value, reduce)
    if all(isinstance(item, slice) and _is_whole(item) for item in items):
        return value

    # Slices and positions need no scatter: each element of the result knows where it comes from.
    def read(*at: Expr) -> Expr:
        coordinates, extents = iter(at), iter(x.shape)
        inside: list[Expr] = []
        source: list[Any] = []
        for item in items:
            if item is None:
                source.append(0)
            elif not isinstance(item, slice):
                inside.append(next(coordinates) == _from_start(item, next(extents)))
            else:
                i, part = next(coordinates), _range(item, next(extents), value.shape[len(source)])
                source.append(part.place(i))
                inside += [] if _is_whole(item) else [part.holds(i)]
        if not inside:
            return value(*source)
        return _core.select(functools.reduce(Expr.__and__, inside), value(*source), x(*at))

    for item, extent in zip((item for item in items if item is not None), x.shape, strict=True):
        if not isinstance(item, slice):
            at = _core._expr(_from_start(item, extent))
            message = "the index {} is out of range for the extent {}"
            x = _core.require(x, (at >= 0) & (at < extent), message, (item, extent))
    return compute(x.shape, read, "assign")


def _scattered(x: Tensor, items: Sequence[Any], value: Tensor, reduce: str) -> Tensor:
    """Scatters into the part that the slices cut out, with the picked dimensions first."""
    if added := [d for d, item in enumerate(items) if item is None]:
        whole = [slice(None) if item is None else item for item in items]
        return ops.squeeze(_scattered(ops.unsqueeze(x, added), whole, value, reduce), added)
    picked = [d for d, item in enumerate(items) if not isinstance(item, slice)]
    order = picked + [d for d in range(x.ndim) if d not in picked]
    part = _reordered(_sliced(x, items), order)

    lists = _broadcast([as_tensor(items[d]) for d in picked])
    coordinates = ops.concat([ops.unsqueeze(each, -1) for each in lists], axis=-1)
    own = range(_place_of(picked), _place_of(picked) + lists[0].ndim)
    value = _reordered(value, [*own, *(d for d in range(value.ndim) if d not in own)])
    part = ops.scatter_nd(part, coordinates, value, reduce, from_end=True)

    slices = tuple(item if isinstance(item, slice) else slice(None) for item in items)
    return assigned(x, slices, _reordered(part, [order.index(d) for d in range(x.ndim)]))
