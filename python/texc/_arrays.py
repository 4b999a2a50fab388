"""Other libraries' arrays: how to borrow their memory, and how to answer in kind."""

import functools
import sys
from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from . import _core
from ._core import Array, Error, _Placement
from ._lists import listed

_DLPACK_GPUS = (2, 13)  # kDLCUDA and kDLCUDAManaged
_DLPACK_DEFAULT_STREAM = 1
_ON_HOST = _Placement()


class Library:
    """Any that speaks DLPack. In each method, `like` is one of its arrays."""

    def placement(self, like: Any) -> _Placement:
        kind, number = like.__dlpack_device__()
        return _Placement(number if kind in _DLPACK_GPUS else None)

    def borrow(self, array: Any, written: bool, placement: _Placement) -> object:
        """Something that `_core` can view, and that keeps the memory alive."""
        # The library makes this stream wait for the work that produces the array.
        on_gpu = self.placement(array).gpu is not None
        stream = (placement.stream or _DLPACK_DEFAULT_STREAM) if on_gpu else None
        try:
            # Left to itself, a library may hand over a copy, and a result would be lost in it.
            copy = False if written else None
            return array.__dlpack__(stream=stream, max_version=(1, 0), copy=copy)
        except TypeError:  # It predates versions.
            return array.__dlpack__(stream=stream)

    def finish(self, placement: _Placement, written: Sequence[Any]) -> None:
        """Tells the library of a call. Its streams are unknown here, so that means waiting."""
        if placement.gpu is not None:
            _core._cuda_synchronize(placement)

    def adopt(self, like: Any, result: Array) -> Any:
        if hasattr(like, "__array_namespace__"):
            package = like.__array_namespace__()
        else:
            package = sys.modules.get(type(like).__module__.partition(".")[0])
        return package.from_dlpack(result) if hasattr(package, "from_dlpack") else result

    def is_contiguous(self, array: Any) -> bool:
        """Whether its elements are known to lie side by side in row-major order."""
        return bool(getattr(getattr(array, "flags", None), "c_contiguous", False))

    def is_profiling(self) -> bool:
        """Whether its profiler is recording, so that a call should be in a `profiler_range`."""
        return False

    def profiler_range(self, name: str) -> AbstractContextManager[object]:
        return nullcontext()


class Framework(Library):
    """One whose threads, streams and allocator texc knows. A call with its arrays uses those."""

    @abstractmethod
    def empty(self, like: Any, shape: Sequence[int], dtype: str) -> tuple[Any, object]:
        """A new array, and what `borrow` would give for it."""


class Texc(Library):
    """Its arrays' work is on the default stream. On any other they are as a stranger's."""

    def borrow(self, array: Any, written: bool, placement: _Placement) -> object:
        return super().borrow(array, written, placement) if placement.stream else array

    def finish(self, placement: _Placement, written: Sequence[Any]) -> None:
        if placement.stream:
            super().finish(placement, written)

    def adopt(self, like: Any, result: Array) -> Any:
        return result

    def is_contiguous(self, array: Any) -> bool:
        return True


class NumPy(Library):
    def placement(self, like: Any) -> _Placement:
        return _ON_HOST

    def borrow(self, array: Any, written: bool, placement: _Placement) -> object:
        if type(array) is not np.ndarray and isinstance(array, np.ma.MaskedArray):
            raise Error("a kernel would ignore an array's mask\nnote: pass its filled()")
        # An array that has crossed a network or a file may begin at any byte.
        return np.asarray(array) if written or array.flags.aligned else np.array(array)

    def finish(self, placement: _Placement, written: Sequence[Any]) -> None:
        pass

    def adopt(self, like: Any, result: Array) -> Any:
        return result.numpy()


_FOREIGN, _NUMPY, _TEXC = Library(), NumPy(), Texc()


def _find_library(kind: type) -> Library | None:
    if issubclass(kind, getattr(sys.modules.get("torch"), "Tensor", ())):
        from ._torch_tensors import PYTORCH

        return PYTORCH
    if issubclass(kind, np.ndarray):
        return _NUMPY
    if issubclass(kind, Array):
        return _TEXC
    return _FOREIGN if hasattr(kind, "__dlpack__") and not issubclass(kind, np.generic) else None


_library_of: Callable[[type], Library | None] = functools.lru_cache(_find_library)


def is_array(value: Any) -> bool:
    return _library_of(type(value)) is not None


def is_contiguous(array: Any) -> bool:
    library = _library_of(type(array))
    return library is not None and library.is_contiguous(array)


def borrowed(array: Any, written: bool = False, placement: _Placement = _ON_HOST) -> object:
    library = _library_of(type(array))
    if library is None:
        raise Error(f"expected an array, but got {type(array).__name__}")
    return library.borrow(array, written, placement)


class Call:
    """The libraries that meet in one call. NumPy's arrays mix with any other's."""

    def __init__(self, inputs: Sequence[Any], outputs: Sequence[Any] = ()) -> None:
        self._outputs = list(outputs)
        self._first_arrays: dict[Library, Any] = {}
        for value in (*inputs, *outputs):
            library = _library_of(type(value))
            if library is not None and library is not _NUMPY:
                self._first_arrays.setdefault(library, value)
        found = list(self._first_arrays.items()) or [(_NUMPY, None)]
        self.library, self.like = found[0]
        """The library that the call answers in, and its first array."""
        host, like = next((each for each in found if isinstance(each[0], Framework)), found[0])
        self.placement = host.placement(like)

    def borrow_outputs(self) -> list[object]:
        return [borrowed(output, True, self.placement) for output in self._outputs]

    def borrow_to_update(self, array: Any) -> object:
        """For an input that the call writes to."""
        self._outputs.append(array)
        return borrowed(array, True, self.placement)

    def finish(self) -> None:
        for library in self._first_arrays:
            written = [output for output in self._outputs if _library_of(type(output)) is library]
            library.finish(self.placement, written)

    def adopt(self, results: Sequence[Array]) -> list[Any]:
        return [self.library.adopt(self.like, result) for result in results]


def scalar(value: Any, name: str, dtype: str, placement: _Placement) -> object:
    """A number as the array for the input `name`."""
    if not isinstance(value, int | float | complex | np.number | np.bool_):
        raise Error(f"expected an array for {name}, but got {type(value).__name__}")
    value = value.item() if isinstance(value, np.generic) else value
    try:
        if dtype == "bfloat16":
            import ml_dtypes  # noqa: F401 (It gives NumPy the type.)
        array = np.array(value, dtype)
    except (ImportError, OverflowError, TypeError, ValueError) as error:
        raise Error(f"{name} must be {dtype}, but is {value!r} ({error})") from None
    if array.dtype.kind in "biu" and array != value:
        raise Error(f"{name} must be {dtype}, but is {value!r}")
    return array if placement.gpu is None else _core._cuda_copy_of(array, placement)


def given_outputs(out: Any) -> list[Any]:
    return [] if out is None else listed(out)


def start_of(array: Any, shape: Sequence[int]) -> Any:
    """The part of an output that a result of this shape fills."""
    if tuple(array.shape) == tuple(shape):
        return array
    return array._start(shape) if isinstance(array, Array) else array[tuple(map(slice, shape))]


def one_or_tuple(results: Sequence[Any]) -> Any:
    return results[0] if len(results) == 1 else tuple(results)
