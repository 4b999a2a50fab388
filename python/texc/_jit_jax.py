"""A call of a `jit` function on JAX's arrays. Under a transformation it is a callback from XLA."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.experimental.buffer_callback import buffer_callback

from ._core import Error
from ._derivatives import Differentiable
from ._jit import Compiled
from ._kernels import Kernel
from ._lists import listed
from ._signatures import Arguments
from ._tracing import Setting

_WITHOUT_X64 = (
    ("int64", "int32"),
    ("uint64", "uint32"),
    ("float64", "float32"),
    ("complex128", "complex64"),
)


def call(
    compile: Callable[[Arguments, Setting], Compiled], arguments: Arguments
) -> tuple[Any, Compiled, Setting]:
    is_traced = any(isinstance(value, jax.core.Tracer) for value in arguments.values)
    narrowed = () if jax.config.jax_enable_x64 else _WITHOUT_X64
    setting = Setting(narrowed=narrowed, pins_numbers=is_traced, updates_in_place=False)
    compiled = compile(arguments, setting)
    if compiled.trace.updates:
        raise Error("JAX's arrays cannot be updated in place\nnote: write x = x + y for x += y")
    inputs = compiled.inputs(arguments)
    if not is_traced:
        return compiled.result(listed(compiled.kernel(*inputs))), compiled, setting
    if "jax" not in compiled.kept:
        compiled.kept["jax"] = _function(Differentiable(compiled.kernel, compiled.own_backward()))
    return compiled.result(compiled.kept["jax"](*inputs)), compiled, setting


def _callback(kernel: Kernel, *inputs: Any) -> list[Any]:
    if kernel.computed_size_names:
        raise Error("JAX must know the shapes of results, but the data decides a size here")
    shapes = kernel._code.output_shapes_for([list(each.shape) for each in inputs], None)
    results = [
        jax.ShapeDtypeStruct(shape, np.dtype(output.dtype))
        for shape, output in zip(shapes, kernel.outputs, strict=True)
    ]

    def run(context: Any, outputs: Sequence[Any], *buffers: Any) -> None:
        kernel(*map(np.asarray, buffers), out=tuple(map(np.asarray, outputs)))

    return list(buffer_callback(run, results, vmap_method="sequential")(*inputs))


def _function(function: Differentiable) -> Callable[..., list[Any]]:
    """It has derivatives of any order, each of which is compiled when it is first needed."""
    gradient = functools.cache(lambda wanted: _function(function.gradient(wanted)))

    @jax.custom_vjp
    def run(*inputs: Any) -> list[Any]:
        return _callback(function.kernel, *inputs)

    def forward(*inputs: Any) -> tuple[list[Any], Any]:
        values = [each.value for each in inputs]
        # A dict's keys are the one part of the residuals that is not traced.
        return run(*values), {"".join("01"[each.perturbed] for each in inputs): values}

    def backward(saved: Any, seeds: Sequence[Any]) -> tuple[Any, ...]:
        ((wanted, values),) = saved.items()
        given = [
            _dense(seed) for seed, has in zip(seeds, function.has_gradient, strict=True) if has
        ]
        # JAX's complex gradients are the conjugates of texc's.
        results = iter(gradient(wanted)(*values, *(seed.conj() for seed in given)))
        return tuple(next(results).conj() if mark == "1" else None for mark in wanted)

    run.defvjp(forward, backward, symbolic_zeros=True)
    return jax.jit(run)


def _dense(seed: Any) -> Any:
    is_zero = isinstance(seed, jax.custom_derivatives.SymbolicZero)
    return jax.numpy.zeros(seed.shape, seed.dtype) if is_zero else jax.numpy.asarray(seed)
