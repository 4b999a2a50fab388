"""A call of a `jit` function under `torch.compile`.

Dynamo cannot follow the tracing of a body, so its graph holds the whole call. The next tracer,
AOTAutograd, runs that on fake tensors, and sees only `texc::call` and PyTorch's own operators.
"""

from typing import Any

import torch

from ._jit import functions


@torch.compiler.allow_in_graph
def call_in_graph(token: str, positional: tuple[Any, ...], named: dict[str, Any]) -> Any:
    positional, named = torch.utils._pytree.tree_map_only(
        (torch.SymInt, torch.SymFloat), _plain, (tuple(positional), dict(named))
    )
    return functions[token]._call(positional, named)


def _plain(number: torch.SymInt | torch.SymFloat) -> int | float:
    return int(number) if isinstance(number, torch.SymInt) else float(number)
