"""The order of a tensor's dimensions in memory. A kernel's own arguments are row-major."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import fx
from torch.fx.experimental.symbolic_shapes import has_free_unbacked_symbols


def example(n: Any) -> int:
    """The value at the traced call. Guards keep the order of strides as it is there."""
    if isinstance(n, int):
        return n
    # A size from data has no value there, but may have been shown to equal others.
    return int(
        n.node.expr.xreplace(n.node.shape_env.backed_var_to_val)
        if n.node.hint is None
        else n.node.hint
    )


def dense_order(tensor: torch.Tensor) -> list[int] | None:
    """Its dimensions from the outermost, or None if it has gaps or repeats elements."""
    if has_free_unbacked_symbols(tensor):
        return None
    shape, strides = [example(n) for n in tensor.shape], [example(n) for n in tensor.stride()]
    order = sorted(range(tensor.ndim), key=lambda d: (-strides[d], shape[d] == 1))
    expected = 1
    for d in reversed(order):
        if shape[d] != 1 and strides[d] != expected:
            return None
        expected *= shape[d]
    return order


def inverse(order: Sequence[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


def _in_order(tensor: torch.Tensor, order: Sequence[int]) -> torch.Tensor:
    ordered = tensor.permute(order)
    return tensor if ordered.is_contiguous() else ordered.contiguous().permute(inverse(order))


def keep_strides(graph: fx.GraphModule) -> None:
    """Makes the results of Dynamo's graph keep their order, whatever a decomposition gives."""
    output = graph.graph.output_node()
    for result in output.all_input_nodes:
        value = result.meta.get("example_value")
        if not isinstance(value, torch.Tensor) or value.layout != torch.strided or value.ndim < 2:
            continue
        if result.op == "placeholder" or value._is_view():
            continue
        if (order := dense_order(value)) is not None:
            with graph.graph.inserting_before(output):
                output.replace_input_with(
                    result, graph.graph.call_function(_in_order, (result, order))
                )
    graph.recompile()
