"""Data on a GPU, for programs that have no other library to put it there."""

from typing import Any

from . import _arrays, _core

__all__ = ["available", "synchronize", "to_device"]


def available() -> bool:
    """Whether there is a CUDA driver and a GPU."""
    return _core._cuda_available()


def to_device(array: Any, device: int | None = None) -> _core.Array:
    """A copy of `array` on a GPU, by default the current one. Its `numpy()` copies it back."""
    return _core._cuda_copy_of(_arrays.borrowed(array), _core._Placement(device))


def synchronize() -> None:
    """Waits for the GPU, and raises if a kernel that this thread called has failed on it."""
    _core._cuda_synchronize()
