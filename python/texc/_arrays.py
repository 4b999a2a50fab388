"""Other libraries' arrays: how to borrow their memory, and how to answer in kind."""

import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import _core
from ._core import Array, Error, _Placement
from ._lists import listed

_DLPACK_GPUS = (2, 13)  # kDLCUDA and kDLCUDAManaged
_DLPACK_DEFAULT_STREAM = 1
_DLPACK_SAME_STREAM = -1


class Library:
    """Any that speaks DLPack. In each method, `like` is one of its arrays."""

    def placement(self, like: Any) -> _Placement:
        kind, number = like.__dlpack_device__()
        return _Placement(number if kind in _DLPACK_GPUS else None)

    def borrow(self, array: Any, written: bool) -> object:
        """Something that `_core` can view, and that keeps the memory alive."""
        stream = None if self.placement(array).gpu is None else _DLPACK_DEFAULT_STREAM
        try:
            # Left to itself, a library may hand over a copy, and a result would be lost in it.
            copy = False if written else None
            return array.__dlpack__(stream=stream, max_version=(1, 0), copy=copy)
        except TypeError:  # It predates versions.
            return array.__dlpack__(stream=stream)

    def finish(self, placement: _Placement, written: Sequence[Any]) -> None:
        """Tells the library of a call. Its streams are unknown here, so that means waiting."""
        if placement.gpu is not None:
            _core._cuda_synchronize()

    def adopt(self, like: Any, result: Array) -> Any:
        if hasattr(like, "__array_namespace__"):
            package = like.__array_namespace__()
        else:
            package = sys.modules.get(type(like).__module__.partition(".")[0])
        return package.from_dlpack(result) if hasattr(package, "from_dlpack") else result


class Texc(Library):
    def borrow(self, array: Any, written: bool) -> object:
        return array

    def finish(self, placement: _Placement, written: Sequence[Any]) -> None:
        pass

    def adopt(self, like: Any, result: Array) -> Any:
        return result


class NumPy(Library):
    def placement(self, like: Any) -> _Placement:
        return _Placement()

    def borrow(self, array: Any, written: bool) -> object:
        if type(array) is not np.ndarray and isinstance(array, np.ma.MaskedArray):
            raise Error("a kernel would ignore an array's mask\nnote: pass its filled()")
        # An array that has crossed a network or a file may begin at any byte.
        return np.asarray(array) if written or array.flags.aligned else np.array(array)

    def adopt(self, like: Any, result: Array) -> Any:
        return result.numpy()


class PyTorch(Library):
    def __init__(self, torch: Any) -> None:
        self.torch = torch
        self.export = torch.utils.dlpack.to_dlpack
        self.on_cpu = _Placement(openmp=True)

    def placement(self, like: Any) -> _Placement:
        if not like.is_cuda:
            return self.on_cpu
        return _Placement(
            like.device.index, self.torch.cuda.current_stream(like.device).cuda_stream
        )

    def borrow(self, array: Any, written: bool) -> object:
        if array.requires_grad and self.torch.is_grad_enabled():
            raise Error(
                "a tensor requires a gradient, which a plain kernel does not give\n"
                "note: use texc.torch.function, or pass its detach()"
            )
        if array.is_conj() or array.is_neg():
            if written:
                raise Error("an output cannot be a lazily conjugated or negated view")
            array = array.resolve_conj().resolve_neg()
        return self.export(array)

    def finish(self, placement: _Placement, written: Sequence[Any]) -> None:
        # Autograd must know of a change to a tensor that it has saved.
        tensors = [array for array in written if isinstance(array, self.torch.Tensor)]
        self.torch.autograd.graph.increment_version(tensors)

    def adopt(self, like: Any, result: Array) -> Any:
        return self.torch.from_dlpack(result.__dlpack__(stream=_DLPACK_SAME_STREAM))

    def empty(self, like: Any, shape: Sequence[int], dtype: str) -> Any:
        return self.torch.empty(shape, dtype=getattr(self.torch, dtype), device=like.device)


_NUMPY = NumPy()


def _find_library(kind: type) -> Library | None:
    torch: Any = sys.modules.get("torch")
    if issubclass(kind, getattr(torch, "Tensor", ())):
        return PyTorch(torch)
    if issubclass(kind, np.ndarray):
        return _NUMPY
    if issubclass(kind, Array):
        return Texc()
    return Library() if hasattr(kind, "__dlpack__") and not issubclass(kind, np.generic) else None


_library_of: Callable[[type], Library | None] = functools.lru_cache(_find_library)


def is_array(value: Any) -> bool:
    return _library_of(type(value)) is not None


def leading_library(values: Sequence[Any]) -> tuple[Library, Any]:
    """The one that a call answers in, and its first array. NumPy's arrays mix with any other's."""
    for value in values:
        library = _library_of(type(value))
        if library is not None and library is not _NUMPY:
            return library, value
    return _NUMPY, None


def borrowed(array: Any, written: bool = False) -> object:
    library = _library_of(type(array))
    if library is None:
        raise Error(f"expected an array, but got {type(array).__name__}")
    return library.borrow(array, written)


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


def one_or_tuple(results: Sequence[Any]) -> Any:
    return results[0] if len(results) == 1 else tuple(results)
