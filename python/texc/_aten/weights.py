"""Tells whether a weight has changed, without reading it.

A tensor's version misses a write through `.data` or NumPy. But each of those asks the storage for
its address to write to, and that ends the storage's being marked as copy-on-write. So the mark is
set here, with no copy made. Once it is gone, a digest tells whether anything was written.
"""

import ctypes
import hashlib
import threading
import weakref
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import torch

_is_marked = torch._C._is_cow_tensor
_address = torch._C._data_address
_digests: weakref.WeakKeyDictionary[torch.UntypedStorage, bytes] = weakref.WeakKeyDictionary()
"""Each as it was when its mark was set. All segments share them, as any may set a mark again."""
_lock = threading.Lock()
_marks_set = 0


def state_of(weight: torch.Tensor) -> Hashable | None:
    """Something that is equal only for equal elements. None if writes to them could go unseen."""
    global _marks_set
    storage = weight.untyped_storage()
    digest = _digests.get(storage) if _is_marked(weight) else None
    if digest is None:
        # Memory that is shared with NumPy, a file or another process cannot be resized.
        if (
            not weight.is_cpu
            or not storage.resizable()
            or storage.is_shared()
            or weight.is_pinned()
        ):
            return None
        with _lock:
            memory = (ctypes.c_char * storage.nbytes()).from_address(_address(weight))
            digest = _digests[storage] = hashlib.sha256(memory).digest()
            _marks_set += 1
            torch._lazy_clone(weight)
    return digest, weight.storage_offset()


class Watch:
    """The weights that a kernel holds copies of, by their positions among its arguments."""

    def __init__(self, states: Mapping[int, Hashable]) -> None:
        self._states = states
        self._last_seen: object = None

    def changed(self, arguments: Sequence[Any]) -> list[int]:
        weights = [arguments[i] for i in self._states]
        if all(map(_is_marked, weights)) and _places(weights) == self._last_seen:
            return []
        found = [i for i, state in self._states.items() if state_of(arguments[i]) != state]
        self._last_seen = None if found else _places(weights)
        return found


def _places(weights: Sequence[torch.Tensor]) -> object:
    """While this stays equal, marked weights are the same ones, and were not written to."""
    return _marks_set, list(map(_address, weights)), list(map(torch.Tensor.storage_offset, weights))
