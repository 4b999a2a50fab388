"""A run of an ATen graph's nodes as one kernel, which is compiled at its first call."""

import dataclasses
import itertools
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import torch
from torch import fx
from torch._prims_common import make_contiguous_strides_for
from torch.utils._python_dispatch import _disable_current_modes

from .. import ops
from .._core import Error, Tensor
from .._definitions import constant, placeholder
from .._kernels import Kernel, build
from .._torch_operator import run
from .._torch_tensors import is_watched
from .lowering import is_size, lower
from .report import note_eager
from .sizes import Sizes, value_of
from .strides import dense_order, example, inverse
from .weights import Watch, state_of

_CALLS_THAT_REPAY_PACKING = 16
_MOST_WASTED_PACKINGS = 2
"""After these, the weights that go on changing are passed in each call, as in training."""


@dataclasses.dataclass
class _Compiled:
    kernel: Kernel
    weights: Watch
    passed: Sequence[tuple[int, Sequence[int] | None]]
    """The position of each other input, with its order in memory if that is not row-major."""
    sizes: Mapping[str, int]
    """The position among a call's arguments of each size that the kernel has."""
    calls: int = 0


def _order(node: fx.Node) -> list[int] | None:
    value = node.meta["val"]
    order = dense_order(value)
    is_plain = order is None or all(
        a < b for a, b in itertools.pairwise(d for d in order if example(value.shape[d]) > 1)
    )
    return None if is_plain else order


def _restrider(node: fx.Node) -> Callable[[torch.Tensor], torch.Tensor] | None:
    """What gives a kernel's result the strides that the graph expects, if it lacks them."""
    value = node.meta["val"]
    order = dense_order(value)
    assert order is not None
    if not all(isinstance(n, int) for n in (*value.shape, *value.stride())):
        back = inverse(order)
        return None if order == sorted(order) else lambda result: result.permute(back).detach()
    shape, strides = tuple(value.shape), value.stride()
    if strides == make_contiguous_strides_for(shape):
        return None
    return lambda result: result.as_strided_(shape, strides)


class Segment:
    """It is called with its inputs, and then with the value of each of the graph's sizes."""

    def __init__(
        self,
        nodes: Sequence[fx.Node],
        inputs: Sequence[fx.Node],
        outputs: Sequence[fx.Node],
        weights: Collection[fx.Node],
        sizes: Sizes,
    ) -> None:
        self._nodes, self._inputs, self._outputs, self._sizes = nodes, inputs, outputs, sizes
        self._weights = {i for i, node in enumerate(inputs) if node in weights and _gains(node)}
        self._restriders = [(i, f) for i, f in enumerate(map(_restrider, outputs)) if f]
        self._compiled: _Compiled | None = None
        self._is_refused = False
        """Whether texc could not build it, as when it is past a limit."""
        self._wasted_packings = 0
        self._lock = threading.Lock()

    def as_function(self) -> Callable[..., Sequence[torch.Tensor]]:
        def texc_kernel(*arguments: Any) -> Sequence[torch.Tensor]:
            if self._is_refused:
                return self._run_eagerly(arguments)
            try:
                if not is_watched():
                    return self._run(arguments)
                with _disable_current_modes():
                    return self._run(arguments)
            except Error as error:
                # Without its place, which is a line of this package.
                reason = str(error).partition("\n")[0].split("error: ", 1)[-1]
            # That is mostly a bad index, for which PyTorch now raises its own error.
            results = self._run_eagerly(arguments)
            self._is_refused = self._compiled is None
            for node in self._nodes:
                note_eager(str(node.target), reason)
            return results

        return texc_kernel

    def _run(self, arguments: Sequence[Any]) -> Sequence[torch.Tensor]:
        compiled = self._compiled
        if compiled is None or compiled.weights.changed(arguments):
            compiled = self._compile(arguments)
        compiled.calls += 1
        inputs = [
            arguments[i] if order is None else arguments[i].permute(order)
            for i, order in compiled.passed
        ]
        results = run(
            compiled.kernel, inputs, {name: arguments[i] for name, i in compiled.sizes.items()}
        )
        for i, restride in self._restriders:
            results[i] = restride(results[i])
        return results

    def _compile(self, arguments: Sequence[Any]) -> _Compiled:
        with self._lock:
            if (old := self._compiled) is not None:
                if not (changed := old.weights.changed(arguments)):
                    return old
                is_wasted = old.calls < _CALLS_THAT_REPAY_PACKING
                self._wasted_packings = self._wasted_packings + 1 if is_wasted else 0
                if self._wasted_packings >= _MOST_WASTED_PACKINGS:
                    self._weights -= set(changed)
            states = {i: state for i in self._weights if (state := state_of(arguments[i]))}
            passed = [(i, _order(node)) for i, node in enumerate(self._inputs) if i not in states]
            kernel = self._build({i: arguments[i] for i in states}, passed)
            symbols = enumerate(self._sizes.sources, len(self._inputs))
            sizes = {symbol.name: i for i, symbol in symbols if symbol.name in kernel.size_names}
            self._compiled = _Compiled(kernel, Watch(states), passed, sizes)
            return self._compiled

    def _build(
        self,
        weights: Mapping[int, torch.Tensor],
        passed: Sequence[tuple[int, Sequence[int] | None]],
    ) -> Kernel:
        values: dict[fx.Node, Any] = {}
        for i, weight in weights.items():
            values[self._inputs[i]] = constant(weight.detach(), self._inputs[i].name)
            state_of(weight)  # Reading it has cleared its mark.
        inputs = []
        for i, order in passed:
            node, value = self._inputs[i], self._inputs[i].meta["val"]
            shape = [self._sizes(value.shape[d]) for d in order or range(value.ndim)]
            inputs.append(placeholder(shape, value.dtype, node.name))
            values[node] = ops.transpose(inputs[-1], inverse(order)) if order else inputs[-1]
        for node in self._nodes:
            values[node] = lower(node, values, self._sizes)
        outputs = [self._stored(node, values[node]) for node in self._outputs]
        del values  # The packed weights then replace the plain ones.
        is_on_gpu = self._outputs[0].meta["val"].is_cuda
        return build(inputs, outputs, target="cuda" if is_on_gpu else "cpu", savable=not weights)

    @staticmethod
    def _stored(node: fx.Node, tensor: Tensor) -> Tensor:
        order = dense_order(node.meta["val"])
        return (
            tensor
            if order == list(range(tensor.ndim))
            else ops.transpose(tensor, order, name=node.name)
        )

    def _run_eagerly(self, arguments: Sequence[Any]) -> Sequence[torch.Tensor]:
        values = dict(zip(self._inputs, arguments, strict=False))
        symbols = dict(zip(self._sizes.sources, arguments[len(self._inputs) :], strict=True))

        def value(node: fx.Node) -> Any:
            size = node.meta["val"]
            if not is_size(node):
                return values[node]
            return size if isinstance(size, int | float) else value_of(size.node.expr, symbols)

        for node in self._nodes:
            positional, named = fx.map_arg((node.args, node.kwargs), value)
            values[node] = node.target(*positional, **named)
        return [values[node] for node in self._outputs]


def _gains(weight: fx.Node) -> bool:
    """A table that is only looked up in would be copied for nothing."""
    is_fixed = all(isinstance(n, int) for n in weight.meta["val"].shape)
    return is_fixed and any(
        user.target is not torch.ops.aten.embedding.default for user in weight.users
    )
