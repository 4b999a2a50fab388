"""The call of an extern stage's Python function."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ._core import Error
from ._lists import listed


def fill(
    function: Callable[[list[Any], list[Any]], object], name: str, ins: list[Any], outs: list[Any]
) -> None:
    """Leaves the result in `outs[0]`, whether `function` writes it there or returns it."""
    out = outs[0]
    out.fill(0)
    returned = function(ins, outs)
    if outs and outs[0] is not out:  # `outs[0] = result` changes only the list.
        returned = outs[0]
    result = _result_in(returned, out)
    if result is None:
        return
    is_written = out.any()
    if result.shape != out.shape:
        if is_written:
            return  # It is the value of a last call, which wrote to `outs`.
        raise Error(f"{name} has the shape {out.shape}, but its function returns {result.shape}")
    if not _is_of_its_kind(result, out):
        raise Error(f"{name} is {out.dtype}, but its function returns {result.dtype}")
    if is_written and not np.array_equal(out, result.astype(out.dtype), equal_nan=True):
        raise Error(f"the function of {name} writes one result to outs, and returns another")
    out[...] = result


def _result_in(returned: Any, out: Any) -> Any:
    """What was returned as an array, or None if it is `out` itself, a status or not numeric."""
    items = listed(returned)
    if returned is None or (isinstance(returned, int) and out.ndim > 0):
        return None
    arrays = [np.asarray(item) for item in items if hasattr(item, "__array__")]
    if any(np.may_share_memory(array, out) for array in arrays):
        return None
    if len(arrays) == len(items) == 1 and arrays[0].shape == out.shape:
        return arrays[0]
    try:
        result = np.asarray(returned)
    except ValueError:  # Its parts have several shapes.
        return None
    return None if result.dtype.kind in "OSU" else result


def _is_of_its_kind(result: Any, out: Any) -> bool:
    """Floats may be rounded to the stage's type, but no fraction or imaginary part is dropped."""
    if out.dtype.kind in "biu":
        return result.dtype.kind in "biu" and np.array_equal(result.astype(out.dtype), result)
    return bool(result.dtype.kind != "c" or out.dtype.kind == "c")
