"""The libraries and compilers that texc is measured against: a module each.

A module has `describe()`, which gives its version, and `candidates(task)`, which gives a `Call` for
each way that an expert might write the task. The fastest of them counts.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from row import Array, Row

# Runs the task to its end, and returns its one result or a sequence of them.
Call = Callable[[], Any]
# A workload's spellings, by its name.
Spellings = dict[str, Sequence[Callable[..., Any]]]

CACHE_LINE = 64
NO_SUCH_OPERATION = "it has no such operation"


class UnsupportedError(Exception):
    """Says why a peer cannot run a task."""


@dataclass(frozen=True)
class Task:
    row: Row
    inputs: dict[str, Array]
    outputs: list[Array]  # For a peer that can write into the caller's memory.
    threads: int


def aligned_copy(array: Array) -> Array:
    """Starts on a cache line, as texc's arrays do."""
    memory = np.empty(array.nbytes + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    copy = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy
