"""Runs the body of a `jit` function on placeholders, which gives its program."""

import contextvars
import dataclasses
import inspect
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from . import _core, _numbers, _operators, _trees, ops
from ._core import Error, Expr, Tensor
from ._definitions import placeholder, var
from ._derivatives import is_differentiable
from ._lists import listed
from ._numbers import Number, Pin
from ._programs import Program
from ._signatures import Arguments, ArrayType, Static
from ._trace_state import TraceState, current_trace
from ._updates import Argument

Body = Callable[..., Any]


class Setting(NamedTuple):
    """What the arrays' library asks of a kernel."""

    widens: bool = False
    """Whether the body sees float16 and bfloat16 arrays as float32."""
    narrowed: tuple[tuple[str, str], ...] = ()
    """Types of results, each with the type in which those are returned."""
    pins_numbers: bool = False
    updates_in_place: bool = True
    """If not, the new value of an argument is one more result."""


class Output(NamedTuple):
    position: int


@dataclasses.dataclass(frozen=True)
class Trace:
    program: Program
    backward: Program | None
    """The user's own: from the inputs and the seeds to the gradient of each input of floats."""
    result: Any
    """The body's, as a tree with an `Output` for each tensor."""
    inputs: Sequence[int]
    """The position of each input among the call's arrays and numbers."""
    updates: Mapping[int, int]
    """For each output that is an argument's new value, the position of that among the inputs."""
    contiguous: Sequence[int]
    """The positions among the inputs of those that must be contiguous, as they are reshaped."""
    pins: Sequence[Pin]


def trace(
    body: Body, backward: Body | None, arguments: Arguments, setting: Setting, pins: Sequence[Pin]
) -> Trace:
    """`pins` are those that other calls with this signature have needed."""
    pinned = set(pins)
    while True:
        tracer = _Tracer(body, arguments, setting, pinned)
        try:
            return contextvars.copy_context().run(tracer.run, backward)
        except _numbers.Pinned as stop:
            if stop.pins <= pinned:
                raise Error("a number of one call of a jit function is used in another") from None
            pinned |= stop.pins


def _named_leaves(body: Body, signature: Any) -> Iterator[tuple[str, Any]]:
    """The leaves of a call's signature, named after the parameters that they go to."""
    positional, named = signature.parts
    parameters = inspect.signature(body).parameters.values()
    names = [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
    names += [f"argument{i}" for i in range(len(names), len(positional.parts))]
    pairs = [
        *zip(names, positional.parts, strict=False),
        *zip(named.keys, named.parts, strict=True),
    ]
    for name, part in pairs:
        for path, leaf in _trees.named_leaves(part, name):
            yield re.sub(r"\W", "_", path, flags=re.ASCII), leaf


class _Tracer:
    def __init__(
        self, body: Body, arguments: Arguments, setting: Setting, pinned: set[Pin]
    ) -> None:
        self._body, self._arguments, self._setting, self._pinned = body, arguments, setting, pinned
        self._sizes: dict[Expr, Pin] = {}
        self._inputs: dict[int, Tensor] = {}
        self._contiguous: list[int] = []
        self._seen: list[Any] = []
        """What the body gets for each array and number."""
        for name, leaf in _named_leaves(body, arguments.signature):
            if isinstance(leaf, ArrayType):
                self._seen.append(self._array(len(self._seen), name, leaf))
            elif not isinstance(leaf, Static):
                self._seen.append(self._number(len(self._seen), name, leaf.dtype))

    def _array(self, position: int, name: str, kind: ArrayType) -> Tensor:
        shape: list[Any] = []
        for d, is_one in enumerate(kind.ones):
            if is_one or (position, d) in self._pinned:
                shape.append(1 if is_one else self._arguments.at((position, d)))
            else:
                shape.append(var(f"{name}_{d}"))
                self._sizes[shape[-1]] = position, d
        tensor = self._inputs[position] = placeholder(shape, kind.dtype, name)
        widens = self._setting.widens and kind.dtype in ("float16", "bfloat16")
        return tensor.astype("float32") if widens else tensor

    def _number(self, position: int, name: str, dtype: str) -> Any:
        if self._setting.pins_numbers:
            self._pinned.add((position, -1))
        if (position, -1) in self._pinned:
            return self._arguments.values[position]
        self._inputs[position] = placeholder((), dtype, name)
        return Number(self._inputs[position](), frozenset({(position, -1)}))

    def _call(self, body: Body, *first: Any) -> tuple[Any, dict[int, Tensor]]:
        """Its result, and the new value of each array that it updates."""
        given = [Argument(each) if isinstance(each, Tensor) else each for each in self._seen]
        rest = iter(given)
        positional, named = _trees.unfolded(
            self._arguments.signature,
            lambda leaf: leaf.value if isinstance(leaf, Static) else next(rest),
        )
        result = body(*first, *positional, **named)
        updates = {}
        for position, (now, before) in enumerate(zip(given, self._seen, strict=True)):
            if not isinstance(now, Argument):
                continue
            if now._must_be_contiguous:
                self._contiguous.append(position)
            if now._replacement is not None:
                updates[position] = now._replacement
            elif not now.same_as(before):
                updates[position] = Tensor(now)
        return result, updates

    def run(self, backward: Body | None) -> Trace:
        current_trace.set(TraceState(backward, self._sizes))
        result, updates = self._call(self._body)
        outputs: list[Tensor] = []
        for position, value in updates.items():
            old = self._inputs[position]
            value = ops.broadcast_to(value.astype(old.dtype), old.shape, name=f"new_{old.name}")
            outputs.append(_core._in_place(value, old) if self._setting.updates_in_place else value)

        def output(value: Any) -> Any:
            if not isinstance(value, Tensor | Expr | Number):
                return Static(value)
            tensor = _operators.as_tensor(value)
            for i, update in enumerate(updates.values()):
                if tensor.same_as(update):
                    return Output(i)
            narrow = dict(self._setting.narrowed).get(tensor.dtype)
            outputs.append(Tensor(tensor) if narrow is None else tensor.astype(narrow))
            return Output(len(outputs) - 1)

        tree = _trees.folded(result, output)
        if not outputs:
            raise Error(f"{self._body.__name__} returns no tensor, and updates no argument")
        if backward is not None and updates:
            raise Error("a function with its own backward pass cannot update its arguments")
        positions = list(self._inputs)
        return Trace(
            Program(list(self._inputs.values()), outputs),
            None if backward is None else self._backward(backward, tree, outputs),
            tree,
            positions,
            {i: positions.index(position) for i, position in enumerate(updates)},
            [positions.index(position) for position in self._contiguous],
            sorted(self._pinned),
        )

    def _backward(self, backward: Body, result: Any, outputs: Sequence[Tensor]) -> Program:
        seeds = {
            i: placeholder(output.shape, output.dtype, f"d{output.name}")
            for i, output in enumerate(outputs)
            if is_differentiable(output.dtype)
        }

        def seed_of(leaf: Any) -> Tensor | None:
            seed = seeds.get(leaf.position) if isinstance(leaf, Output) else None
            is_widened = self._setting.widens and seed is not None and seed.dtype.endswith("16")
            return seed.astype("float32") if seed is not None and is_widened else seed

        returned, updates = self._call(backward, _trees.unfolded(result, seed_of))
        arrays = [position for position, each in enumerate(self._seen) if isinstance(each, Tensor)]
        given = [
            leaf
            for _, leaf in _trees.named_leaves(_trees.folded(listed(returned), lambda x: x), "")
        ]
        if updates or len(given) != len(arrays):
            raise Error(
                f"the backward pass of {self._body.__name__} must return a gradient or None for"
                f" each of its {len(arrays)} arrays, and update none"
            )
        by_position = dict(zip(arrays, given, strict=True))
        gradients = [
            _gradient_like(input, by_position.get(position))
            for position, input in self._inputs.items()
            if is_differentiable(input.dtype)
        ]
        return Program([*self._inputs.values(), *seeds.values()], gradients)


def _gradient_like(input: Tensor, gradient: Any) -> Tensor:
    if gradient is None:
        return ops.full(input.shape, 0, input.dtype, name=f"d{input.name}")
    gradient = _operators.as_tensor(gradient, input.dtype).astype(input.dtype)
    return ops.broadcast_to(gradient, input.shape, name=f"d{input.name}")
