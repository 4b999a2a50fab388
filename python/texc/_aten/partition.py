"""Cuts a graph into segments for texc, and the nodes that PyTorch runs between them.

Nodes keep their order, and a segment ends when PyTorch needs one of its results. A view is in no
segment for good: each that reads it has its own copy, and PyTorch makes it from its base if it is
needed outside. So views have eager's strides, and share memory as they do there.
"""

import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch import fx

from .lowering import is_size, is_view, obstacle
from .report import note_eager
from .segment import Segment
from .sizes import Sizes, value_of
from .table import Unsupported


def partitioned(module: fx.GraphModule, weights: Sequence[int]) -> fx.GraphModule:
    return fx.GraphModule(module, _Partitioner(module.graph, weights).run())


class _Partitioner:
    def __init__(self, graph: fx.Graph, weights: Sequence[int]) -> None:
        self._old, self._new = graph, fx.Graph()
        self._sizes = Sizes(graph)
        inputs = graph.find_nodes(op="placeholder")
        self._weights = {inputs[i] for i in weights}
        self._lowered: set[fx.Node] = set()
        self._made: dict[fx.Node, fx.Node] = {}
        """What stands in the new graph for each node of the old."""
        self._pending: dict[fx.Node, None] = {}
        """The nodes of the next segment, but for views."""
        self._places = {node: place for place, node in enumerate(graph.nodes)}

    def run(self) -> fx.Graph:
        for node in self._old.nodes:
            if self._can_lower(node):
                self._lowered.add(node)
        for node in self._old.nodes:
            if node in self._lowered:
                if not is_view(node) and node.target is not operator.getitem:
                    self._add(node)
            elif not self._is_formula(node):
                if node.is_impure(impure_random=False) and node.op != "placeholder":
                    self._flush()
                self._copy(node)
        return self._new

    def _can_lower(self, node: fx.Node) -> bool:
        if node.op != "call_function" or isinstance(node.meta.get("val"), torch.types.py_sym_types):
            return False
        if node.target is operator.getitem:
            return node.args[0] in self._lowered
        reason = obstacle(node, self._sizes)
        if reason is not None and not is_view(node) and not is_size(node):
            note_eager(str(node.target), reason)
        return reason is None

    def _is_formula(self, node: fx.Node) -> bool:
        """Whether it is a size that needs no tensor but the graph's inputs."""
        if node.op != "call_function" or not is_size(node):
            return False
        try:
            self._sizes(node.meta["val"])
        except Unsupported:
            return False
        return True

    def _add(self, node: fx.Node) -> None:
        if self._pending and _device_of(node) != _device_of(next(iter(self._pending))):
            self._flush()
        self._pending[node] = None
        if not isinstance(node.meta["val"], torch.Tensor):  # Its results stay with it.
            self._pending.update(dict.fromkeys(node.users))

    def _copy(self, node: fx.Node) -> fx.Node:
        self._made[node] = self._new.node_copy(node, self._outside)
        return self._made[node]

    def _outside(self, node: fx.Node) -> Any:
        """Its value in the new graph."""
        if node in self._pending:
            self._flush()
        if node in self._made:
            return self._made[node]
        if not self._is_formula(node):
            return self._copy(node)
        size = node.meta["val"]
        if isinstance(size, int | float):
            return size
        formula = size.node.expr
        symbols = list(formula.free_symbols)

        def evaluate(*values: int) -> Any:
            return value_of(formula, dict(zip(symbols, values, strict=True)))

        self._made[node] = self._new.call_function(evaluate, tuple(map(self._symbol, symbols)))
        return self._made[node]

    def _symbol(self, symbol: Any) -> fx.Node:
        node, d = self._sizes.sources[symbol]
        return (
            self._made[node] if d is None else self._new.call_method("size", (self._made[node], d))
        )

    def _is_needed_outside(self, node: fx.Node, segment: dict[fx.Node, None]) -> bool:
        return any(
            self._is_needed_outside(user, segment)
            if user in self._lowered and is_view(user)
            else not self._is_formula(user)
            for user in node.users
            if user not in segment
        )

    def _flush(self) -> None:
        segment, self._pending = self._pending, {}
        outputs = [node for node in segment if self._is_needed_outside(node, segment)]
        if not outputs:
            return
        nodes, inputs = set(segment), set()
        unvisited = list(segment)
        while unvisited:
            for operand in unvisited.pop().all_input_nodes:
                if operand in nodes or is_size(operand):
                    continue
                if operand in self._lowered and is_view(operand):
                    nodes.add(operand)
                    unvisited.append(operand)
                else:
                    inputs.add(operand)
        ordered, given = (sorted(each, key=self._places.__getitem__) for each in (nodes, inputs))
        kernel = Segment(ordered, given, outputs, self._weights, self._sizes)
        arguments = [*map(self._outside, given), *map(self._symbol, self._sizes.sources)]
        results = self._new.call_function(kernel.as_function(), tuple(arguments))
        for i, output in enumerate(outputs):
            self._made[output] = self._new.call_function(operator.getitem, (results, i))


def _device_of(node: fx.Node) -> torch.device:
    value = node.meta["val"]
    device: torch.device = (
        value if isinstance(value, torch.Tensor) else next(iter(node.users)).meta["val"]
    ).device
    return device
