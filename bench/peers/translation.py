"""Restates a `.te` program in another compiler's language, so that it gets the same plain maths.

Expressions are spelled as in Python, whose parser reads them. Only what the workloads use is known.
"""

import ast
import math
import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, Protocol

from peers import Task, UnsupportedError

Values = list[Any]  # Expressions of the other compiler: indices, or the parts of a tuple.


@dataclass(frozen=True)
class Reducer:
    combine: Callable[[Values, Values], Values]
    identity: Values


class Language(Protocol):
    def placeholder(self, name: str, shape: Sequence[int], dtype: str) -> Any: ...

    def compute(self, name: str, shape: list[int], body: Callable[[Values], Any]) -> Any: ...

    def reduction(
        self,
        name: str,
        shape: list[int],
        extents: list[int],
        reducer: Reducer,
        body: Callable[[Values, Values], Values],
    ) -> Values:
        """A tensor for each part of the reducer. `body` takes the indices and the reduce axes."""

    def read(self, tensor: Any, indices: Values, unproven: bool) -> Any:
        """An `unproven` index comes from data, or is in range only where a select chooses it."""

    def constant(self, value: float) -> Any: ...

    def call(self, function: str, arguments: Values) -> Any: ...


OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.USub: operator.neg,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.GtE: operator.ge,
}


def statements(program: str) -> list[str]:
    """A line continues while a bracket is open."""
    found, pending = [], ""
    for line in program.splitlines():
        pending += line.partition("#")[0]
        if pending and sum(map(pending.count, "([")) == sum(map(pending.count, ")]")):
            found.append(pending)
            pending = ""
    return found


def parse(expression: str) -> ast.expr:
    return ast.parse(expression.strip(), mode="eval").body


def parts(node: ast.expr) -> list[ast.expr]:
    return node.elts if isinstance(node, ast.Tuple) else [node]


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text)


class Translation:
    """The task's program, as tensors of `language`."""

    def __init__(self, task: Task, language: Language) -> None:
        self.language = language
        self.names: dict[str, Any] = dict(task.row.sizes, min_value=language.constant(-math.inf))
        self.extents: dict[str, int] = {}
        self.reducers = {
            "sum": Reducer(lambda a, b: [a[0] + b[0]], [language.constant(0)]),
            "min": Reducer(
                lambda a, b: [language.call("minimum", a + b)], [language.constant(math.inf)]
            ),
            "max": Reducer(
                lambda a, b: [language.call("maximum", a + b)], [language.constant(-math.inf)]
            ),
        }
        self.inputs = [
            language.placeholder(n, a.shape, a.dtype.name) for n, a in task.inputs.items()
        ]
        self.names |= dict(zip(task.inputs, self.inputs, strict=True))
        self.outputs: Values = []
        for statement in statements(task.row.program):
            self._translate(*statement.split(" ", 1))

    def _translate(self, keyword: str, rest: str) -> None:
        if keyword == "reduce_axis":
            name, extent = rest.split(": 0..")
            self.extents[name] = self._value(parse(extent), {})
        elif keyword == "reducer":
            self._define_reducer(*re.split(r" = | identity ", rest))
        elif keyword == "compute":
            self._define_stage(*re.split(r"\[|\] = ", rest, maxsplit=2))
        elif keyword == "output":
            self.outputs = [self.names[name] for name in words(rest)]
        elif keyword == "let":
            raise UnsupportedError("the program calls an operator of texc's, which is not restated")

    def _define_reducer(self, head: str, combiner: str, identity: str) -> None:
        name, *operands = words(head)

        def combine(a: Values, b: Values) -> Values:
            return self._values(parse(combiner), dict(zip(operands, [*a, *b], strict=True)))

        self.reducers[name] = Reducer(combine, self._values(parse(identity), {}))

    def _define_stage(self, results: str, axes: str, body: str) -> None:
        names, tree = words(results), parse(body)
        extents = dict(axis.split(": ") for axis in axes.split(", ") if axis)
        shape = [self._value(parse(extent), {}) for extent in extents.values()]

        def scope(indices: Values) -> dict[str, Any]:
            return dict(zip(extents, indices, strict=True))

        # Each reduction becomes a stage of its own, as both compilers require.
        hoisted = {
            node: self._reduction(f"{names[0]}_{number}", shape, node, scope)
            for number, node in enumerate(ast.walk(tree))
            if isinstance(node, ast.Call) and ast.unparse(node.func) in self.reducers
        }

        def element(indices: Values) -> Any:
            reduced = {
                ast.unparse(node): self.language.read(tensors[0], indices, False)
                for node, tensors in hoisted.items()
            }
            return self._value(tree, scope(indices) | reduced)

        whole = hoisted.get(tree) if isinstance(tree, ast.Call) else None
        tensors = whole or [self.language.compute(names[0], shape, element)]
        self.names |= dict(zip(names, tensors, strict=True))

    def _reduction(
        self, name: str, shape: list[int], call: ast.Call, scope: Callable[[Values], dict[str, Any]]
    ) -> Values:
        axes = words(ast.unparse(call.keywords[0].value))

        def body(indices: Values, points: Values) -> Values:
            return self._values(call.args[0], scope(indices) | dict(zip(axes, points, strict=True)))

        reducer = self.reducers[ast.unparse(call.func)]
        return self.language.reduction(name, shape, [self.extents[a] for a in axes], reducer, body)

    def _values(self, node: ast.expr, scope: dict[str, Any], guarded: bool = False) -> Values:
        return [self._value(part, scope, guarded) for part in parts(node)]

    def _value(self, node: ast.expr, scope: dict[str, Any], guarded: bool = False) -> Any:
        """`scope` holds values by their source text."""
        if ast.unparse(node) in scope:
            return scope[ast.unparse(node)]

        def values(*nodes: ast.expr) -> Values:
            return [self._value(operand, scope, guarded) for operand in nodes]

        match node:
            case ast.Constant(float(number)):
                return self.language.constant(number)
            case ast.Constant(number):
                return number
            case ast.Name(name):
                return self.names[name]
            case ast.UnaryOp(op, operand):
                return OPERATORS[type(op)](*values(operand))
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return OPERATORS[type(op)](*values(left, right))
            case ast.BoolOp(ast.And(), operands):
                return reduce(lambda a, b: self.language.call("and", [a, b]), values(*operands))
            case ast.Subscript(ast.Name(name), index):
                gathers = any(isinstance(part, ast.Subscript) for part in parts(index))
                return self.language.read(
                    self.names[name], values(*parts(index)), guarded or gathers
                )
            case ast.Call(ast.Name(function), arguments):
                guarded |= function == "select"
                return self.language.call(function, values(*arguments))
        raise UnsupportedError(f"{ast.unparse(node)} is not restated")
