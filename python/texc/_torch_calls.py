"""How a call of a function reaches its kernel: directly, through autograd, or as an operator."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch

from . import _torch_operator
from ._core import Error
from ._torch_operator import Callee
from ._torch_tensors import dispatches_itself, has_tangent, in_forward_mode, is_watched

Inputs = Sequence[torch.Tensor]
Sizes = Mapping[str, int]

_are_transforms_active = torch._C._are_functorch_transforms_active


def call(callee: Callee, inputs: Inputs, sizes: Sizes) -> Any:
    """The sequence of results."""
    if torch.compiler.is_dynamo_compiling():
        return _torch_operator.dispatch(callee, inputs, sizes)
    if _are_transforms_active():
        if not _only_functionalize():
            return _Transformable.apply(callee, sizes, *inputs)
    elif not needs_operator(inputs):
        if (autograd := _autograd_for(inputs)) is not None:
            return autograd.apply(callee, sizes, *inputs)
        return _torch_operator.run(callee.function.kernel, inputs, sizes)
    return _torch_operator.dispatch(callee, inputs, sizes)


def must_be_seen(inputs: Inputs) -> bool:
    """Whether autograd, a transform or a tracer has a part in a call on these."""
    return _are_transforms_active() or needs_operator(inputs) or _autograd_for(inputs) is not None


def _only_functionalize() -> bool:
    """That transform takes operators, but no `autograd.Function`."""
    functionalize = torch._C._functorch.TransformType.Functionalize
    return all(each.key() == functionalize for each in torch._C._functorch.get_interpreter_stack())


def needs_operator(inputs: Inputs) -> bool:
    for tensor in inputs:
        if dispatches_itself(tensor) or tensor.is_meta:
            return True
    return is_watched()


def _autograd_for(inputs: Inputs) -> Any:
    """The class that records a call on these, or None if no derivative is wanted."""
    if in_forward_mode() and any(map(has_tangent, inputs)):
        return _Transformable
    if torch.is_grad_enabled():
        for tensor in inputs:
            if tensor.requires_grad:
                return _Reverse
    return None


def _forward(callee: Callee, inputs: Inputs, sizes: Sizes) -> tuple[torch.Tensor, ...]:
    if needs_operator(inputs):
        return tuple(_torch_operator.dispatch(callee, inputs, sizes))
    return tuple(_torch_operator.run(callee.function.kernel, inputs, sizes))


def _remember(ctx: Any, callee: Callee, sizes: Sizes, inputs: Inputs, outputs: Inputs) -> None:
    ctx.callee, ctx.sizes = callee, dict(sizes)
    ctx.save_for_backward(*inputs)
    marks = zip(outputs, callee.function.has_gradient, strict=True)
    ctx.mark_non_differentiable(*(output for output, has_gradient in marks if not has_gradient))


def _marks(wanted: Sequence[bool]) -> str:
    return "".join("01"[each] for each in wanted)


def _derive(gradient: Callee, inputs: Inputs, sizes: Sizes, wanted: Sequence[bool]) -> list[Any]:
    """The results of `gradient` in the places that are `wanted`, and None in the others."""
    used = gradient.function.kernel.size_names
    results = iter(call(gradient, inputs, {n: v for n, v in sizes.items() if str(n) in used}))
    return [next(results) if each else None for each in wanted]


def _differentiable(ctx: Any, per_output: Sequence[Any]) -> list[Any]:
    return [x for x, kept in zip(per_output, ctx.callee.function.has_gradient, strict=True) if kept]


def _backward(ctx: Any, seeds: Inputs) -> tuple[Any, ...]:
    wanted = ctx.needs_input_grad[2:]
    gradient = ctx.callee.gradient(_marks(wanted))
    return None, None, *_derive(gradient, [*ctx.saved_tensors, *seeds], ctx.sizes, wanted)


class _Reverse(torch.autograd.Function):
    """Plain backpropagation, whose calls are much quicker than those with `setup_context`."""

    @staticmethod
    def forward(ctx: Any, callee: Callee, sizes: Sizes, *inputs: torch.Tensor) -> Any:
        outputs = _forward(callee, inputs, sizes)
        _remember(ctx, callee, sizes, inputs, outputs)
        return outputs

    @staticmethod
    def backward(ctx: Any, *seeds: torch.Tensor) -> Any:
        return _backward(ctx, _differentiable(ctx, seeds))


class _Transformable(torch.autograd.Function):
    """Backpropagation, forward mode and batching, as `torch.func` asks for them."""

    @staticmethod
    def forward(callee: Callee, sizes: Sizes, *inputs: torch.Tensor) -> Any:
        return _forward(callee, inputs, sizes)

    @staticmethod
    def setup_context(ctx: Any, arguments: tuple[Any, ...], outputs: Inputs) -> None:
        callee, sizes, *inputs = arguments
        _remember(ctx, callee, sizes, inputs, outputs)
        ctx.save_for_forward(*inputs)
        ctx.results = _differentiable(ctx, [(o.shape, o.dtype, o.device) for o in outputs])
        # A tangent of zeros, times an infinite slope, would be NaN.
        ctx.set_materialize_grads(False)

    @staticmethod
    def backward(ctx: Any, *seeds: torch.Tensor | None) -> Any:
        pairs = zip(_differentiable(ctx, seeds), ctx.results, strict=True)
        return _backward(ctx, [_full(0, *like) if seed is None else seed for seed, like in pairs])

    @staticmethod
    def jvp(ctx: Any, *tangents: torch.Tensor | None) -> Any:
        """A gradient is linear in its seeds, so its own gradient by those is the forward one."""
        # Any seeds serve but zeros, through which a gradient passes no infinite slope.
        inputs, seeds = ctx.saved_tensors, [_full(1, *like) for like in ctx.results]
        given = [tangent for tangent in tangents[2:] if tangent is not None]
        gradient = ctx.callee.gradient(_marks([tangent is not None for tangent in tangents[2:]]))
        transposed = gradient.gradient("0" * len(inputs) + "1" * len(seeds))
        wanted = ctx.callee.function.has_gradient
        return tuple(_derive(transposed, [*inputs, *seeds, *given], ctx.sizes, wanted))

    @staticmethod
    def vmap(info: Any, dims: Any, callee: Callee, sizes: Sizes, *inputs: torch.Tensor) -> Any:
        """A call for each item of the batch. `dims` has its dimension in each input, or None."""
        pairs = list(zip(inputs, dims[2:], strict=True))
        if info.batch_size == 0:
            shapes = [[n for d, n in enumerate(t.shape) if d != dim] for t, dim in pairs]
            results = _torch_operator.empty_results(callee.function.kernel, inputs, shapes, sizes)
            return tuple(result.expand(0, *result.shape) for result in results), 0
        columns = ([t] * info.batch_size if dim is None else t.unbind(dim) for t, dim in pairs)
        items = [call(callee, item, sizes) for item in zip(*columns, strict=True)]
        return tuple(torch.stack(results) for results in zip(*items, strict=True)), 0


def _full(
    value: int, shape: Sequence[int], dtype: torch.dtype, device: torch.device
) -> torch.Tensor:
    return torch.full(shape, value, dtype=dtype, device=device)


def _operator_with_autograd(*arguments: Any) -> list[torch.Tensor]:
    """PyTorch's own `register_autograd` would drop tangents silently."""
    callee, inputs, sizes = _torch_operator.unpacked(*arguments)
    autograd = _autograd_for(inputs)
    if autograd is None:
        with torch._C._AutoDispatchBelowAutograd():
            return list(_torch_operator.dispatch(callee, inputs, sizes))
    if _are_transforms_active():
        raise Error(
            "torch.func cannot differentiate a texc function inside a traced or compiled graph\n"
            "note: apply the transform to the function itself, outside torch.compile"
        )
    return list(autograd.apply(callee, sizes, *inputs))


_torch_operator.library.impl("call", _operator_with_autograd, "Autograd")
