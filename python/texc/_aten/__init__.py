"""The back end of `torch.compile`.

AOTAutograd gives graphs of ATen's core operators, with no mutation in them. `partition` cuts each
into *segments*: runs of operators that the `table` can lower, each of which becomes one kernel.
PyTorch runs what is left between them.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import fx
from torch._decomp import core_aten_decompositions, get_decompositions
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.partitioners import min_cut_rematerialization_partition

from . import attention, layers, movement, pointwise, reductions  # noqa: F401 (They fill the table.)
from .partition import partitioned
from .strides import keep_strides
from .table import LOWERINGS

aten = torch.ops.aten


def _variance_and_mean(
    x: torch.Tensor, dim: Any = None, *, correction: Any = None, keepdim: bool = False
) -> Any:
    """PyTorch's own decomposition leaves ATen."""
    return x.var(dim, correction=correction, keepdim=keepdim), x.mean(dim, keepdim)


def _for_floats(decomposition: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
    """For integers, it rounds otherwise than the operator does."""
    is_float = named.get("dtype") is None or named["dtype"].is_floating_point
    return decomposition(*arguments, **named) if is_float else NotImplemented


@functools.cache
def _decompositions() -> dict[Any, Any]:
    further = [
        aten._adaptive_avg_pool2d,
        aten._native_batch_norm_legit.no_stats,
        aten._native_batch_norm_legit_functional,
        aten.linalg_vector_norm,
        aten.native_batch_norm,
    ]
    table = {**core_aten_decompositions(), **get_decompositions(further)}
    table[aten.var_mean.correction] = _variance_and_mean
    for op in table:
        if op.overloadpacket in (aten.linspace, aten.logspace):
            table[op] = functools.partial(_for_floats, table[op])
    # A decomposition of a random operator would draw other numbers than PyTorch does.
    return {
        op: decomposition
        for op, decomposition in table.items()
        if op not in LOWERINGS and torch.Tag.nondeterministic_seeded not in op.tags
    }


def compile_graph(
    graph: fx.GraphModule, _: object = None, weights: Sequence[int] = ()
) -> Callable[..., Any]:
    """`weights` are the positions of the inputs that may be compiled in."""
    forward = partitioned(graph, weights).forward

    def run(inputs: list[Any]) -> Any:
        arguments = inputs.copy()
        inputs.clear()
        return forward(*arguments)

    run._boxed_call = True  # type: ignore[attr-defined]
    return run


def _compile_for_inference(graph: fx.GraphModule, _: object) -> Callable[..., Any]:
    facts = torch._guards.TracingContext.get().fw_metadata
    weights = [i for i in facts.static_input_indices if i not in facts.mutated_inp_runtime_indices]
    return compile_graph(graph, weights=weights)


def backend(graph: fx.GraphModule, inputs: Sequence[Any], **_: object) -> Callable[..., Any]:
    """What `torch.compile(model, backend="texc")` finds by the package's entry point.

    A `mode` and `options` are for Inductor, and have no effect.
    """
    keep_strides(graph)
    compiled: Callable[..., Any] = aot_autograd(
        fw_compiler=compile_graph,
        inference_compiler=_compile_for_inference,
        decompositions=_decompositions(),
        partition_fn=min_cut_rematerialization_partition,
    )(graph, inputs)
    return compiled
