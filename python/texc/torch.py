"""Programs as differentiable PyTorch functions.

Importing this module also lets `torch.export.load` open graphs that call them.
"""

from collections.abc import Mapping
from typing import Any, Unpack

import torch

from . import _arrays, _kernels, _torch_calls, _torch_operator
from ._core import Error, Schedule

__all__ = ["Function", "eager_operators", "function"]


def eager_operators(clear: bool = False) -> dict[str, str]:
    """The operators that `torch.compile(backend="texc")` has left to PyTorch, each with the reason.

    They are those of all graphs since the last call with `clear`.
    """
    from ._aten.report import eager

    found = dict(eager)
    if clear:
        eager.clear()
    return found


def function(
    inputs: _kernels.Tensors,
    outputs: _kernels.Tensors,
    schedule: Schedule | str | None = None,
    *,
    target: _kernels.Target | None = None,
    **options: Unpack[_kernels.BuildOptions],
) -> "Function":
    """The same as `texc.build`, but the result works with autograd, `torch.func` and tracers.

    Derivatives of any order are generated and compiled when they are first needed. `schedule` is
    for the forward pass alone.
    """
    return Function(_kernels.build(inputs, outputs, schedule, target=target, **options))


class Function:
    """A kernel with its gradients."""

    def __init__(self, kernel: _kernels.Kernel) -> None:
        for output in kernel.outputs:
            if output.updates is not None:
                raise Error(
                    f"{output.name} updates an input in place, which autograd would not see\n"
                    "note: call a kernel from texc.build under torch.no_grad()"
                )
        self.kernel = kernel
        self._callee = _torch_operator.callee_for(kernel)

    def __reduce__(self) -> tuple[Any, ...]:
        return Function, (self.kernel,)

    def __call__(self, *inputs: torch.Tensor, sizes: Mapping[str, int] | None = None) -> Any:
        """The result, or a tuple of several. `sizes` is for those that no input's shape gives."""
        for value in inputs:
            if not isinstance(value, torch.Tensor):
                raise Error(f"expected a PyTorch tensor, but got {type(value).__name__}")
        if not torch.compiler.is_dynamo_compiling() and sizes is None:
            result = self.kernel._try_quickly(inputs)  # It declines all that PyTorch must see.
            if result is not None:
                return result
        return _arrays.one_or_tuple(_torch_calls.call(self._callee, inputs, sizes or {}))
