"""Programs as differentiable PyTorch functions."""

import collections
import hashlib
import weakref
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import torch

from . import _arrays, _definitions, _kernels
from ._core import Error, Schedule
from ._lists import listed
from ._shapes import output_shapes

__all__ = ["Function", "function"]

# A compiled graph holds only a function's key.
_by_key: "weakref.WeakValueDictionary[str, Function]" = weakref.WeakValueDictionary()
_in_graphs: "set[Function]" = set()
_namesakes: collections.Counter[str] = collections.Counter()


def function(
    inputs: _kernels.Tensors,
    outputs: _kernels.Tensors,
    schedule: Schedule | None = None,
    *,
    target: _kernels.Target | None = None,
    **options: Unpack[_kernels.BuildOptions],
) -> "Function":
    """The same as `texc.build`, but the result works with autograd and under `torch.compile`.

    Gradients of any order are generated and compiled when they are first needed. `schedule` is for
    the forward pass alone.
    """
    return Function(_kernels.build(inputs, outputs, schedule, target=target, **options))


class Function:
    """A kernel with its gradients."""

    def __init__(self, kernel: _kernels.Kernel, key: str | None = None) -> None:
        self.kernel = kernel
        self._gradients: dict[str, Function] = {}
        self._is_float = ["float" in o.dtype or "complex" in o.dtype for o in kernel.outputs]
        self._key = key or _new_key(kernel)
        _by_key[self._key] = self

    def __reduce__(self) -> tuple[Any, ...]:
        return Function, (self.kernel,)

    def __call__(self, *inputs: torch.Tensor, sizes: Mapping[str, int] | None = None) -> Any:
        """The result, or a tuple of several. `sizes` is for those that no input's shape gives."""
        for value in inputs:
            if not isinstance(value, torch.Tensor):
                raise Error(f"expected a PyTorch tensor, but got {type(value).__name__}")
        if torch.compiler.is_compiling():
            return _arrays.one_or_tuple(self._traced(inputs, sizes or {}))
        if torch.is_grad_enabled() and any(value.requires_grad for value in inputs):
            return _arrays.one_or_tuple(self._recorded(inputs, sizes or {}))
        return self.kernel(*inputs, sizes=sizes)

    def _recorded(self, inputs: Sequence[torch.Tensor], sizes: Mapping[str, int]) -> Any:
        return _Eager.apply(self, sizes, *inputs)

    def _traced(self, inputs: Sequence[torch.Tensor], sizes: Mapping[str, int]) -> Any:
        return _run(self._key, list(inputs), "\n".join(sizes), list(sizes.values()))

    def _forward(self, inputs: Sequence[torch.Tensor], sizes: Mapping[str, int]) -> list[Any]:
        return listed(self.kernel(*inputs, sizes=sizes))

    def _gradient(self, wanted: str) -> "Function":
        """From the inputs and the float outputs' gradients to those of the inputs marked "1"."""
        if wanted not in self._gradients:
            inputs, outputs, _ = self.kernel._program()
            outputs = [o for o, is_float in zip(outputs, self._is_float, strict=True) if is_float]
            seeds = [_definitions.placeholder(o.shape, o.dtype, f"d{o.name}") for o in outputs]
            marked = [t for t, mark in zip(inputs, wanted, strict=True) if mark == "1"]
            kernel = self.kernel._alike(
                inputs + seeds, _definitions.gradient(outputs, marked, seeds)
            )
            self._gradients[wanted] = Function(kernel, f"{self._key}/{wanted}")
        return self._gradients[wanted]


def _new_key(kernel: _kernels.Kernel) -> str:
    """PyTorch caches graphs on disk, so in any process one key must mean one set of shapes."""
    digest = hashlib.sha256(f"{kernel!r}{kernel._options}".encode()).hexdigest()[:16]
    _namesakes[digest] += 1
    return f"{digest}.{_namesakes[digest]}"


def _find(key: str) -> Function:
    """A graph from PyTorch's cache may name a gradient that this process has yet to make."""
    root, *gradients = key.split("/")
    found = _by_key[root]
    _in_graphs.add(found)
    for wanted in gradients:
        found = found._gradient(wanted)
    return found


def _remember(ctx: Any, of: Function, sizes: Mapping[str, int], inputs: Any, outputs: Any) -> None:
    ctx.function, ctx.sizes = of, sizes
    ctx.save_for_backward(*inputs)
    ctx.mark_non_differentiable(*(o for o, f in zip(outputs, of._is_float, strict=True) if not f))


def _backward(ctx: Any, seeds: Sequence[Any], needed: Sequence[bool], traced: bool) -> list[Any]:
    gradient = ctx.function._gradient("".join("01"[need] for need in needed))
    seeds = [seed for seed, f in zip(seeds, ctx.function._is_float, strict=True) if f]
    sizes = {name: n for name, n in ctx.sizes.items() if str(name) in gradient.kernel.size_names}
    call = gradient._traced if traced else gradient._recorded
    results = iter(call([*ctx.saved_tensors, *seeds], sizes))
    return [next(results) if need else None for need in needed]


class _Eager(torch.autograd.Function):
    """Outside `torch.compile`, this is several times quicker than an operator's dispatch."""

    @staticmethod
    def forward(ctx: Any, of: Function, sizes: Mapping[str, int], *inputs: torch.Tensor) -> Any:
        outputs = of._forward(inputs, sizes)
        _remember(ctx, of, dict(sizes), inputs, outputs)
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, *seeds: torch.Tensor) -> Any:
        return None, None, *_backward(ctx, seeds, ctx.needs_input_grad[2:], traced=False)


def _named(names: str, values: Sequence[int]) -> dict[str, int]:
    return dict(zip(names.splitlines(), values, strict=True))


@torch.library.custom_op("texc::run", mutates_args=())
def _run(key: str, inputs: list[torch.Tensor], names: str, sizes: list[int]) -> list[torch.Tensor]:
    with torch.no_grad():
        return _find(key)._forward(inputs, _named(names, sizes))


@_run.register_fake
def _run_fake(key: str, inputs: list[torch.Tensor], names: str, sizes: list[int]) -> list[Any]:
    kernel = _find(key).kernel
    shapes = output_shapes(kernel, [t.shape for t in inputs], _named(names, sizes))
    return [
        inputs[0].new_empty(shape, dtype=getattr(torch, output.dtype))
        for shape, output in zip(shapes, kernel.outputs, strict=True)
    ]


def _run_setup(ctx: Any, inputs: tuple[Any, ...], output: list[torch.Tensor]) -> None:
    key, tensors, names, sizes = inputs
    _remember(ctx, _find(key), _named(names, sizes), tensors, output)


def _run_backward(ctx: Any, seeds: list[torch.Tensor]) -> tuple[Any, ...]:
    gradients = _backward(ctx, seeds, ctx.needs_input_grad[1], traced=True)
    return None, gradients, None, None if ctx.sizes else []


_run.register_autograd(_run_backward, setup_context=_run_setup)
