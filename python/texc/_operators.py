"""An operator of the library as a Python function."""

import itertools
import numbers
from collections.abc import Callable, Sequence
from typing import Any

from . import _arrays, _core, _numbers
from ._core import Error, Expr, Tensor


def function_for(op: str) -> Callable[..., Any]:
    description = _core._describe_operator(op)
    required = [name for name in _core._operator_inputs(op) if name.isidentifier()]

    def function(
        *arguments: Any, name: str | Sequence[str] = (), out: Any = None, **named: Any
    ) -> Any:
        if op == "einsum" and arguments and isinstance(arguments[0], str):
            arguments = (*arguments[1:], arguments[0])
        operands, by_position = _operands_and_rest(_with_scalars(arguments, required))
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


def as_tensor(value: Any, dtype: str | None = None) -> Tensor:
    """A number or an expression as a scalar. A number is typed as a literal beside `dtype`."""
    if isinstance(value, Tensor):
        return value
    if dtype is not None and not isinstance(value, Expr):
        value = _core.select(True, value, _core._const(0, dtype))
    return _core._compute([], [_numbers.scalar(value)], ["scalar"])[0]


def _with_scalars(arguments: Sequence[Any], required: Sequence[str]) -> Sequence[Any]:
    """`arguments`, with scalar tensors for the numbers that stand for the inputs `required`.

    They take the type of the first tensor, but a seed keeps its own and a condition lends none.
    """
    first = arguments[: len(required)]
    if all(map(_is_operand, first)) or any(map(_arrays.is_array, first)):
        return arguments
    if not all(isinstance(each, Tensor | Expr | numbers.Real) for each in first):
        return arguments
    is_seeded = "seed" in required
    values = (each for each, name in zip(first, required, strict=False) if name != "condition")
    typed = [each for each in values if isinstance(each, Tensor)]
    if not (is_seeded or any(isinstance(each, Tensor | Expr) for each in first)):
        return arguments
    dtype = typed[0].dtype if typed and not is_seeded else None
    return [*(as_tensor(each, dtype) for each in first), *arguments[len(required) :]]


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
