"""PyTorch's symbolic sizes, which are SymPy's expressions, as texc's and as numbers."""

import functools
import math
import operator
from collections.abc import Callable, Mapping
from typing import Any

import sympy
import torch

from .. import _core
from .._core import Expr
from .._definitions import var
from .table import Unsupported


def _extreme(plain: Callable[..., int], symbolic: Callable[..., Expr]) -> Callable[[Any, Any], Any]:
    return lambda a, b: (
        symbolic(a, b) if isinstance(a, Expr) or isinstance(b, Expr) else plain(a, b)
    )


def _as_float(x: Any) -> Any:
    return x.astype("float64") if isinstance(x, Expr) else float(x)


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "ToFloat": _as_float,
    "IntTrueDiv": lambda a, b: _as_float(a) / _as_float(b),
    "FloatTrueDiv": operator.truediv,
    "FloatPow": operator.pow,
    "OpaqueUnaryFn_sqrt": lambda x: (
        _core.sqrt(_as_float(x)) if isinstance(x, Expr) else math.sqrt(x)
    ),
}
_OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "Add": operator.add,
    "Mul": operator.mul,
    "FloorDiv": operator.floordiv,
    "CleanDiv": operator.floordiv,
    "Mod": operator.mod,
    "PythonMod": operator.mod,
    "Max": _extreme(max, _core.maximum),
    "Min": _extreme(min, _core.minimum),
}


def value_of(formula: sympy.Expr, symbols: Mapping[sympy.Symbol, Any]) -> Any:
    if formula.is_Integer or formula.is_Float:
        return int(formula) if formula.is_Integer else float(formula)
    if formula in symbols:
        return symbols[formula]
    if formula.is_Pow and formula.exp.is_Integer and formula.exp > 0:
        return functools.reduce(operator.mul, [value_of(formula.base, symbols)] * int(formula.exp))
    if (function := _FUNCTIONS.get(type(formula).__name__)) is not None:
        return function(*(value_of(each, symbols) for each in formula.args))
    if (operation := _OPERATIONS.get(type(formula).__name__)) is None:
        raise Unsupported("a size depends on data, or is rounded from a float")
    return functools.reduce(operation, (value_of(each, symbols) for each in formula.args))


Source = tuple[torch.fx.Node, int | None]
"""An input of the graph that is a size, or else a tensor with one of its dimensions."""


class Sizes:
    """Those that the inputs of a graph give."""

    def __init__(self, graph: torch.fx.Graph) -> None:
        self.sources: dict[sympy.Symbol, Source] = {}
        for node in graph.find_nodes(op="placeholder"):
            value = node.meta.get("val")
            extents = enumerate(value.shape) if isinstance(value, torch.Tensor) else [(None, value)]
            for d, n in extents:
                if (
                    isinstance(n, torch.SymInt)
                    and n.node.expr.is_Symbol
                    and n.node.hint is not None
                ):
                    self.sources.setdefault(n.node.expr, (node, d))
        self._variables = {symbol: var(symbol.name) for symbol in self.sources}

    def __call__(self, size: Any) -> Any:
        return size if isinstance(size, int | float) else value_of(size.node.expr, self._variables)
