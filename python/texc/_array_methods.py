"""The methods that make a tensor behave as an array. Each calls the operator library.

The extension has Python's operators, since they are those of expressions too.
"""

import functools
import operator
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias, overload

from . import _core, _indexing, _operators, _updates, ops
from ._core import Error

if TYPE_CHECKING:
    from ._core import Expr, Tensor

Axes: TypeAlias = int | Sequence[int] | None


def _listed(given: tuple[Any, ...]) -> list[Any]:
    """`f(2, 3)` and `f((2, 3))` alike."""
    return list(given[0] if len(given) == 1 and isinstance(given[0], tuple | list) else given)


def _for_sums(x: Any) -> Any:
    """A sum of narrow integers would wrap."""
    is_narrow = x.dtype == "bool" or ("int" in x.dtype and not x.dtype.endswith("64"))
    return x.astype("int64") if is_narrow else x


def _for_means(x: Any) -> Any:
    return x.astype("float32") if x.dtype == "bool" or "int" in x.dtype else x


def _as_bools(x: Any) -> Any:
    return x if x.dtype == "bool" else x != 0


def _dimensions(x: Any, axis: Axes) -> Sequence[int]:
    return range(x.ndim) if axis is None else axis if isinstance(axis, Sequence) else [axis]


def _extreme(op: str, x: Any, axis: Axes, keepdims: bool) -> "Tensor":
    """There is none among no elements."""
    result = getattr(ops, op)(x, axis, keepdims)
    for d in _dimensions(x, axis):
        result = _core.require(result, x.shape[d] > 0, f"{op}: the axis {d} is empty")
    return result


def _position(op: str, x: Any, axis: int | None, keepdims: bool) -> "Tensor":
    if axis is not None:
        return _extreme(op, x, axis, keepdims)
    found = _extreme(op, x.flatten(), 0, False)
    return found.reshape([1] * x.ndim) if keepdims else found


class ArrayMethods:
    """The stub makes this the base of `Tensor`, which `add_methods` gives these members."""

    @overload
    def __getitem__(self, index: "Expr | int | tuple[Expr | int, ...]") -> "Expr": ...  # type: ignore[overload-overlap]
    @overload
    def __getitem__(self, index: object) -> "Tensor": ...
    def __getitem__(self: Any, index: Any) -> Any:
        if _indexing.is_element(self, index):
            return _indexing.element(self, index)
        if (items := _indexing.as_view_index(index)) is None:
            return _indexing.indexed(self, index)
        return _updates.view(
            self,
            lambda base: _indexing.indexed(base, items),
            lambda value: _indexing.assigned(self, items, value),
            items,
        )

    def __setitem__(self: Any, index: object, value: Any) -> None:
        items = value._index if isinstance(value, _updates.View) and value._base is self else None
        if items is not None and _indexing.is_same_index(items, index):
            return  # The end of `x[index] += y`.
        value = _operators.as_tensor(value, self.dtype).astype(self.dtype)
        _updates.assign(self, _indexing.assigned(self, index, value))

    def __len__(self: Any) -> int:
        if self.ndim == 0:
            raise TypeError(f"{self.name} has no dimensions, and so no length")
        return operator.index(self.shape[0])

    def __iter__(self: Any) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))

    def __bool__(self: Any) -> NoReturn:
        raise Error(
            f"the tensor {self.name} is not a Python bool: its elements are known only when the"
            " kernel runs\nnote: for `if`, write where(condition, a, b); to tell whether two"
            " tensors are one, write same_as"
        )

    def __array__(self: Any, *_: object, **__: object) -> NoReturn:
        raise Error(
            f"NumPy cannot take the tensor {self.name}, which has no elements yet\n"
            "note: use the functions of texc and texc.ops"
        )

    def __matmul__(self, other: "Tensor") -> "Tensor":
        return ops.matmul(self, other)

    def __rmatmul__(self, other: "Tensor") -> "Tensor":
        return ops.matmul(other, self)

    @property
    def size(self: Any) -> "Expr | int":
        """The number of its elements."""
        return functools.reduce(operator.mul, self.shape, 1)

    @property
    def T(self) -> "Tensor":
        """It with its dimensions in reverse."""
        return self.transpose()

    @property
    def mT(self) -> "Tensor":
        """It with its last two dimensions swapped."""
        return self.swapaxes(-1, -2)

    @property
    def real(self: Any) -> "Tensor":
        """The real parts."""
        if "complex" not in self.dtype:
            return self
        return _updates.view(self, ops.real, lambda value: _core.complex(value, ops.imag(self)))

    @property
    def imag(self: Any) -> "Tensor":
        """The imaginary parts."""
        if "complex" not in self.dtype:
            return ops.imag(self)
        return _updates.view(self, ops.imag, lambda value: _core.complex(ops.real(self), value))

    def conj(self: Any) -> "Tensor":
        """The complex conjugates."""
        return ops.conj(self)

    def copy(self: Any) -> "Tensor":
        """The same elements, which later updates of this tensor leave alone."""
        return _core.Tensor(self)

    def clip(self: Any, min: Any = None, max: Any = None) -> "Tensor":
        """Its elements, kept between the bounds that are given."""
        if min is None or max is None:
            raised = self if min is None else _core.clamp(self, min, _core.max_value(self.dtype))
            return raised if max is None else _core.clamp(raised, _core.min_value(self.dtype), max)
        return _core.clamp(self, min, max)

    def reshape(self: Any, *shape: Any) -> "Tensor":
        """The same elements in another shape; one extent may be -1."""
        return _updates.reshaped(self, lambda base: ops.reshape(base, _listed(shape)))

    def flatten(self) -> "Tensor":
        """Its elements as a vector."""
        return ops.reshape(self, [self.size])

    def ravel(self) -> "Tensor":
        """The same, as a view."""
        return self.reshape(self.size)

    def transpose(self: Any, *axes: Any) -> "Tensor":
        """Dimension d of the result is `axes[d]`; by default their order is reversed."""
        order = _listed(axes) or list(reversed(range(self.ndim)))

        def back(value: "Tensor") -> "Tensor":
            return ops.transpose(
                value, sorted(range(self.ndim), key=lambda d: order[d] % self.ndim)
            )

        return _updates.view(self, lambda base: ops.transpose(base, order), back)

    def swapaxes(self: Any, first: int, second: int) -> "Tensor":
        """It with two dimensions swapped."""
        order = list(range(self.ndim))
        if not all(-self.ndim <= axis < self.ndim for axis in (first, second)):
            raise Error(
                f"{self.name} has {self.ndim} dimensions, so cannot swap {first} and {second}"
            )
        order[first], order[second] = order[second], order[first]
        return self.transpose(order)

    def squeeze(self: Any, axis: Axes = None) -> "Tensor":
        """Drops the given dimensions, or all whose extent is the constant 1."""
        return _updates.view(
            self, lambda base: ops.squeeze(base, axis), lambda value: ops.reshape(value, self.shape)
        )

    def sum(self, axis: Axes = None, keepdims: bool = False) -> "Tensor":
        """The sum over the given axes, or all. Bools and integers are summed in 64 bits."""
        return ops.reduce_sum(_for_sums(self), axis, keepdims)

    def prod(self, axis: Axes = None, keepdims: bool = False) -> "Tensor":
        """The product, likewise."""
        return ops.reduce_prod(_for_sums(self), axis, keepdims)

    def mean(self, axis: Axes = None, keepdims: bool = False) -> "Tensor":
        """The mean. That of bools or integers is a float32."""
        return ops.reduce_mean(_for_means(self), axis, keepdims)

    def var(self: Any, axis: Axes = None, keepdims: bool = False, ddof: int = 0) -> "Tensor":
        """The sum of the squared deviations, over their count less `ddof`."""
        x = _for_means(self)
        x = x.astype("float32") if x.dtype in ("float16", "bfloat16") else x
        deviation = abs(x - x.mean(axis, keepdims=True))
        extents = (x.shape[d] for d in _dimensions(x, axis))
        count = functools.reduce(operator.mul, extents, _core._expr(1))
        result = (deviation * deviation).sum(axis, keepdims) / _core.maximum(count - int(ddof), 0)
        return result.astype(self.dtype) if "float" in self.dtype else result

    def std(self, axis: Axes = None, keepdims: bool = False, ddof: int = 0) -> "Tensor":
        """The square root of `var`."""
        return ops.sqrt(self.var(axis, keepdims, ddof))

    def min(self, axis: Axes = None, keepdims: bool = False) -> "Tensor":
        """The least element; NaN if any is."""
        return _extreme("reduce_min", self, axis, keepdims)

    def max(self, axis: Axes = None, keepdims: bool = False) -> "Tensor":
        """The greatest element; NaN if any is."""
        return _extreme("reduce_max", self, axis, keepdims)

    def any(self, axis: Axes = None, keepdims: bool = False) -> "Tensor":
        """Whether some element is not 0."""
        return ops.reduce_any(_as_bools(self), axis, keepdims)

    def all(self, axis: Axes = None, keepdims: bool = False) -> "Tensor":
        """Whether no element is 0."""
        return ops.reduce_all(_as_bools(self), axis, keepdims)

    def argmin(self, axis: int | None = None, keepdims: bool = False) -> "Tensor":
        """The position of the first least element: along an axis, or among all."""
        return _position("argmin", self, axis, keepdims)

    def argmax(self, axis: int | None = None, keepdims: bool = False) -> "Tensor":
        """The position of the first greatest element, likewise."""
        return _position("argmax", self, axis, keepdims)

    def cumsum(self, axis: int | None = None) -> "Tensor":
        """Running sums: along an axis, or of all elements."""
        return ops.cumsum(
            _for_sums(self.flatten() if axis is None else self), 0 if axis is None else axis
        )

    def cumprod(self, axis: int | None = None) -> "Tensor":
        """Running products, likewise."""
        return ops.cumprod(
            _for_sums(self.flatten() if axis is None else self), 0 if axis is None else axis
        )


def add_methods() -> None:
    for name, member in vars(ArrayMethods).items():
        if callable(member) or isinstance(member, property):
            setattr(_core.Tensor, name, member)
