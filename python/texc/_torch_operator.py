"""The operator `texc::call`, as which PyTorch's graphs and dispatch modes see a function.

Saved graphs name it, so its schema must stay.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from . import _names
from ._core import _Placement
from ._derivatives import Differentiable
from ._kernels import Kernel
from ._lists import listed
from ._shapes import output_shapes

# PyTorch copies an operator's texts at each call, which for this many bytes takes about 10 us.
_LONGEST_PROGRAM_IN_COMPILED_GRAPH = 64 << 10

library = torch.library.Library("texc", "DEF")
library.define(
    "call(str name, str program, Tensor? owner, Tensor[] inputs, str size_names, SymInt[] sizes)"
    " -> Tensor[]",
    tags=(torch.Tag.pt2_compliant_tag,),
)
_operator = torch.ops.texc.call.default


@dataclasses.dataclass(frozen=True)
class Callee:
    """A function or one of its gradients, and the operator's arguments that stand for it."""

    function: Differentiable
    root: Differentiable
    """The function that this is a gradient of, or else itself."""
    name: str
    program: str | None
    """That of `root`. It is None if it is too long to keep, and empty if the graph has none."""
    owner: torch.Tensor | None
    """An empty tensor that keeps `root` alive.

    A compiled graph with no program takes it as an input, and saves it for the backward pass. So
    the function lasts as long as anything that may call it, and no longer.
    """

    def gradient(self, wanted: str) -> "Callee":
        function = self.function.gradient(wanted)
        return Callee(function, self.root, f"{self.name}/{wanted}", self.program, self.owner)


class _Owner(np.ndarray[Any, Any]):
    function: Differentiable


def callee_for(kernel: Kernel, backward: Kernel | None = None) -> Callee:
    name, function, program = _names.register(
        Differentiable(kernel, backward), _LONGEST_PROGRAM_IN_COMPILED_GRAPH
    )
    if program is not None:
        return Callee(function, function, name, program, None)
    memory = _Owner(0, np.uint8)
    memory.function = function
    with torch.inference_mode(False):
        return Callee(function, function, name, None, torch.from_numpy(memory))


def unpacked(
    name: str, program: str, owner: Any, inputs: Any, size_names: str, sizes: Sequence[int]
) -> tuple[Callee, Any, dict[str, int]]:
    """The operator's arguments, as `dispatch` was given them."""
    root = _names.find(name.partition("/")[0], program)
    callee = Callee(_names.find(name, program), root, name, program, owner)
    return callee, inputs, dict(zip(size_names.splitlines(), sizes, strict=True))


def dispatch(callee: Callee, inputs: Sequence[torch.Tensor], sizes: Mapping[str, int]) -> Any:
    """Calls the operator. `torch.compile` traces this."""
    program, owner = callee.program, callee.owner
    if program is None:
        if torch.compiler.is_dynamo_compiling() and not torch.compiler.is_exporting():
            program = ""
        else:  # This graph may be saved.
            program, owner = _long_program(callee.name), None
    names = "\n".join([str(name) for name in sizes])
    return _operator(callee.name, program, owner, list(inputs), names, list(sizes.values()))


def _long_program(name: str) -> str:
    return _names.program_of(name)


# What `torch.compiler.assume_constant_result` does, without the seconds that it takes to import.
_long_program._dynamo_marked_constant = True  # type: ignore[attr-defined]


def run(kernel: Kernel, inputs: Sequence[torch.Tensor], sizes: Mapping[str, int]) -> list[Any]:
    """The results as tensors, even where there is no input to answer in kind to."""
    if kernel.inputs or inputs:
        return listed(kernel(*inputs, sizes=sizes))
    return [torch.from_dlpack(result) for result in kernel._code.run([], sizes, _Placement())]


def empty_results(
    kernel: Kernel,
    like: Sequence[torch.Tensor],
    shapes: Sequence[Sequence[int]],
    sizes: Mapping[str, int],
) -> list[torch.Tensor]:
    """Uninitialised results for inputs of these shapes, on the device of `like`."""
    new = like[0].new_empty if like else torch.empty
    return [
        new(shape, dtype=getattr(torch, output.dtype))
        for shape, output in zip(output_shapes(kernel, shapes, sizes), kernel.outputs, strict=True)
    ]


def _real(*arguments: Any) -> list[torch.Tensor]:
    callee, inputs, sizes = unpacked(*arguments)
    with torch.no_grad():
        return run(callee.function.kernel, inputs, sizes)


def _fake(*arguments: Any) -> list[torch.Tensor]:
    callee, inputs, sizes = unpacked(*arguments)
    return empty_results(callee.function.kernel, inputs, [t.shape for t in inputs], sizes)


library.impl("call", _real, "CompositeExplicitAutograd")
torch.library.register_fake(_operator, _fake, lib=library)
