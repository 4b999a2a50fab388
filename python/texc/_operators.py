"""An operator of the library as a Python function."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from . import _arrays, _core
from ._core import Error, Tensor


def function_for(op: str) -> Callable[..., Any]:
    description = _core._describe_operator(op)

    def function(
        *arguments: Any, name: str | Sequence[str] = (), out: Any = None, **named: Any
    ) -> Any:
        operands, by_position = _operands_and_rest(arguments)
        attributes = [("", value) for value in by_position] + list(named.items())
        symbolic = [isinstance(operand, Tensor) for operand in operands]
        if operands and not any(symbolic):
            return _run(op, operands, attributes, out)
        if not all(symbolic):
            raise Error(f"{op} is given both tensors and arrays\nnote: texc.constant converts one")
        if out is not None:
            raise Error(f"out= is for arrays, but {op} is given tensors")
        names = [name] if isinstance(name, str) else list(name)
        return _arrays.one_or_tuple(_core._apply_operator(op, operands, attributes, names))

    function.__name__ = function.__qualname__ = op
    function.__doc__ = description
    return function


def _is_operand(value: object) -> bool:
    return isinstance(value, Tensor) or _arrays.is_array(value)


def _operands_and_rest(arguments: Sequence[Any]) -> tuple[list[Any], Sequence[Any]]:
    """The tensors come first, one by one or as a list, and then the attributes."""
    first = arguments[0] if arguments else None
    if isinstance(first, tuple | list) and first and all(map(_is_operand, first)):
        return list(first), arguments[1:]
    operands = list(itertools.takewhile(_is_operand, arguments))
    return operands, arguments[len(operands) :]


def _run(op: str, arrays: list[Any], attributes: list[tuple[str, Any]], out: Any) -> Any:
    outputs = None if out is None else _arrays.given_outputs(out)
    call = _arrays.Call(arrays, outputs or ())
    if not call.library.is_profiling():
        return _run_in(call, op, arrays, attributes, outputs)
    with call.library.profiler_range(f"texc: {op}"):
        return _run_in(call, op, arrays, attributes, outputs)


def _run_in(
    call: _arrays.Call,
    op: str,
    arrays: list[Any],
    attributes: list[tuple[str, Any]],
    outputs: list[Any] | None,
) -> Any:
    read = [_arrays.borrowed(array, False, call.placement) for array in arrays]
    if outputs is None:
        results = _core._run_operator(op, read, attributes, call.placement)
        call.finish()
        return _arrays.one_or_tuple(call.adopt(results))
    _core._call_operator(op, read, call.borrow_outputs(), attributes, call.placement)
    call.finish()
    return _arrays.one_or_tuple(outputs)
