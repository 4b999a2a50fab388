"""The shapes of a kernel's results, where those of its inputs may be a tracer's symbols."""

import ast
import operator
from collections.abc import Mapping, Sequence
from typing import Any

from ._kernels import Kernel

_ARITHMETIC = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}


def output_shapes(
    kernel: Kernel, shapes: Sequence[Sequence[Any]], sizes: Mapping[str, Any]
) -> list[list[Any]]:
    """Symbols stay so where each size is an extent, and the results' are plain arithmetic on them.

    Otherwise each is fixed by `int`, which has the tracer start again for other values.
    """
    symbolic = any(not isinstance(n, int) for shape in [*shapes, sizes.values()] for n in shape)
    if symbolic and all(name.isidentifier() for name in kernel.size_names):
        known = dict(sizes)
        for parameter, shape in zip(kernel.inputs, shapes, strict=False):
            known = dict(zip(parameter.shape, shape, strict=False)) | known
        try:
            return [
                [_value(ast.parse(extent, mode="eval").body, known) for extent in output.shape]
                for output in kernel.outputs
            ]
        except (KeyError, SyntaxError, ZeroDivisionError):
            pass
    return kernel._code.output_shapes_for(
        [[int(n) for n in shape] for shape in shapes], {name: int(n) for name, n in sizes.items()}
    )


def _value(formula: ast.expr, known: Mapping[str, Any]) -> Any:
    match formula:
        case ast.Constant(number):
            return number
        case ast.BinOp(a, op, b) if ast.unparse(formula) not in known:
            return _ARITHMETIC[type(op)](_value(a, known), _value(b, known))
    return known[ast.unparse(formula)]
