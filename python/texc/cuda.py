"""Data on a GPU, for programs that have no other library to put it there."""

from typing import Any

from . import _arrays, _core

__all__ = ["available", "synchronize", "to_device"]


def available() -> bool:
    """Whether there is a CUDA driver and a GPU."""
    return _core._cuda_available()


def to_device(array: Any, device: int | None = None) -> _core.Array:
    """A copy of `array` on a GPU, by default the current one. Its `numpy()` copies it back."""
    call = _arrays.Call([array])
    placement = _core._Placement(device) if call.placement.gpu is None else call.placement
    copy = _core._cuda_copy_of(_arrays.borrowed(array, False, placement), placement)
    call.finish()
    if placement.stream:  # The copy will be used on the default stream.
        _core._cuda_synchronize(placement)
    return copy


def synchronize() -> None:
    """Waits for the GPU, and raises if a kernel that this thread called has failed on it."""
    _core._cuda_synchronize(_core._Placement())
