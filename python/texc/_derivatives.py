"""A kernel's derivatives, as further kernels. Nothing here depends on a framework."""

import itertools
from collections.abc import Sequence

from . import _definitions
from ._core import Tensor
from ._kernels import Kernel
from ._programs import Program


def is_differentiable(dtype: str) -> bool:
    return "float" in dtype or "complex" in dtype


def backward_of(program: Program, wanted: Sequence[bool], computes_sizes: bool = False) -> Program:
    """From the inputs, and the gradient of each output that has one, to the wanted gradients."""
    outputs = [output for output in program.outputs if is_differentiable(output.dtype)]
    pairs = [_seed_for(output, computes_sizes) for output in outputs]
    marked = list(itertools.compress(program.inputs, wanted))
    gradients = _definitions.gradient(outputs, marked, [head for _, head in pairs])
    return Program([*program.inputs, *(seed for seed, _ in pairs)], gradients)


def _seed_for(output: Tensor, computes_sizes: bool) -> tuple[Tensor, Tensor]:
    """An input for its gradient, and that in its shape. No input may have a computed size."""
    name = f"d{output.name}"
    if not computes_sizes:
        seed = _definitions.placeholder(output.shape, output.dtype, name)
        return seed, seed
    shape = [_definitions.var(f"{name}_{d}") for d in range(output.ndim)]
    seed = _definitions.placeholder(shape, output.dtype, name)
    return seed, _definitions.compute(output.shape, lambda *at: seed[at], name)


class Differentiable:
    """A kernel with its gradients, each of which is compiled when it is first needed.

    `backward` replaces the derived one. It gives a gradient for each input that can have one.
    """

    def __init__(self, kernel: Kernel, backward: Kernel | None = None) -> None:
        self.kernel = kernel
        self.backward = backward
        self.has_gradient = [is_differentiable(output.dtype) for output in kernel.outputs]
        self._gradients: dict[str, Differentiable] = {}

    def gradient(self, wanted: str) -> "Differentiable":
        """`wanted` has a digit for each input, which is 1 if its gradient is a result.

        The new kernel takes the inputs, and then the gradient of each output that has one.
        """
        if wanted not in self._gradients:
            inputs, outputs, _ = self._program_for([mark == "1" for mark in wanted])
            self._gradients[wanted] = Differentiable(self.kernel._alike(inputs, outputs))
        return self._gradients[wanted]

    def _program_for(self, wanted: Sequence[bool]) -> Program:
        if self.backward is None:
            return backward_of(
                self.kernel._program(), wanted, bool(self.kernel.computed_size_names)
            )
        inputs, outputs, _ = self.backward._program()
        marks = itertools.compress(wanted, (is_differentiable(p.dtype) for p in self.kernel.inputs))
        return Program(inputs, list(itertools.compress(outputs, marks)))
