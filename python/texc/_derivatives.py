"""A kernel's derivatives, as further kernels. Nothing here depends on a framework."""

from . import _definitions
from ._core import Tensor
from ._kernels import Kernel


def is_differentiable(dtype: str) -> bool:
    return "float" in dtype or "complex" in dtype


class Differentiable:
    """A kernel with its gradients, each of which is compiled when it is first needed."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.has_gradient = [is_differentiable(output.dtype) for output in kernel.outputs]
        self._gradients: dict[str, Differentiable] = {}

    def gradient(self, wanted: str) -> "Differentiable":
        """`wanted` has a digit for each input, which is 1 if its gradient is a result.

        The new kernel takes the inputs, and then the gradient of each output that has one.
        """
        if wanted not in self._gradients:
            inputs, outputs, _ = self.kernel._program()
            outputs = [output for output in outputs if is_differentiable(output.dtype)]
            seeds, heads = zip(*map(self._seed_for, outputs), strict=True) if outputs else ((), ())
            marked = [t for t, mark in zip(inputs, wanted, strict=True) if mark == "1"]
            gradients = _definitions.gradient(outputs, marked, heads)
            self._gradients[wanted] = Differentiable(
                self.kernel._alike([*inputs, *seeds], gradients)
            )
        return self._gradients[wanted]

    def _seed_for(self, output: Tensor) -> tuple[Tensor, Tensor]:
        """An input for its gradient, and that in its shape. No input may have a computed size."""
        name = f"d{output.name}"
        if not self.kernel.computed_size_names:
            seed = _definitions.placeholder(output.shape, output.dtype, name)
            return seed, seed
        shape = [_definitions.var(f"{name}_{d}") for d in range(output.ndim)]
        seed = _definitions.placeholder(shape, output.dtype, name)
        return seed, _definitions.compute(output.shape, lambda *at: seed[at], name)
