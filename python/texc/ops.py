"""The operator library: `ops.softmax(X, axis=1)`, and so on for each that `texc ops` lists.

On texc's tensors an operator adds stages to the program, and `name=` names its results. On arrays
it runs at once, compiled on first use, and `out=` receives its results.
"""

# Operators such as `any` become this module's globals, so nothing here may use Python's own.
import typing as _typing

from . import _core, _operators


def __dir__() -> list[str]:
    return _core._operator_names()


def __getattr__(op: str) -> _typing.Callable[..., _typing.Any]:
    try:
        function = _operators.function_for(op)
    except _core.Error as error:
        raise AttributeError(str(error)) from None
    globals()[op] = function
    return function
