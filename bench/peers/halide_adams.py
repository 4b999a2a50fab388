"""Halide, scheduled by its Adams2019 autoscheduler for the row's exact sizes."""

import importlib.metadata
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import halide as hl

from peers import Call, Task
from peers.translation import Reducer, Translation, Values

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "and": operator.and_,
    "minimum": hl.min,
    "maximum": hl.max,
    "float32": lambda x: hl.cast(hl.Float(32), x),
    "int32": lambda x: hl.cast(hl.Int(32), x),
    "rsqrt": lambda x: 1 / hl.sqrt(x),
}

hl.load_plugin(str(next(Path(hl.__file__).parent.rglob("libautoschedule_adams2019.so"))))


def halide_order(items: Sequence[Any]) -> tuple[Any, ...]:
    """Halide lists the innermost dimension first."""
    return tuple(reversed(items))


def fix_shape(buffer: Any, shape: Sequence[int]) -> None:
    stride = 1
    for dimension, extent in enumerate(halide_order(shape)):
        buffer.dim(dimension).set_bounds(0, extent).set_stride(stride).set_estimate(0, extent)
        stride *= extent


@dataclass(frozen=True)
class Tensor:
    source: Any  # An ImageParam or a Func.
    shape: Sequence[int]


class Halide:
    def placeholder(self, name: str, shape: Sequence[int], dtype: str) -> Tensor:
        image = hl.ImageParam(hl.Int(64) if dtype == "int64" else hl.Float(32), len(shape), name)
        fix_shape(image, shape)
        return Tensor(image, shape)

    def compute(self, name: str, shape: list[int], body: Callable[[Values], Any]) -> Tensor:
        func, indices = hl.Func(name), [hl.Var() for _ in shape]
        func[halide_order(indices)] = body(indices)
        return Tensor(func, shape)

    def reduction(
        self,
        name: str,
        shape: list[int],
        extents: list[int],
        reducer: Reducer,
        body: Callable[[Values, Values], Values],
    ) -> Values:
        func, indices = hl.Func(name), [hl.Var() for _ in shape]
        at = halide_order(indices)
        domain = hl.RDom([hl.Range(0, extent) for extent in halide_order(extents)])
        points = [domain[i] for i in reversed(range(len(extents)))]
        count = len(reducer.identity)
        func[at] = hl.Tuple(reducer.identity)
        so_far = [func[at][i] for i in range(count)] if count > 1 else [func[at]]
        func[at] = hl.Tuple(reducer.combine(so_far, body(indices, points)))
        if count == 1:
            return [Tensor(func, shape)]
        return [
            self.compute(f"{name}_{i}", shape, partial(lambda i, x: func[halide_order(x)][i], i))
            for i in range(count)
        ]

    def read(self, tensor: Tensor, indices: Values, unproven: bool) -> Any:
        if unproven:
            indices = [
                hl.clamp(hl.cast(hl.Int(32), index), 0, extent - 1)
                for index, extent in zip(indices, tensor.shape, strict=True)
            ]
        return tensor.source[list(halide_order(indices))]

    def constant(self, value: float) -> Any:
        return hl.f32(value)

    def call(self, function: str, arguments: Values) -> Any:
        return (FUNCTIONS.get(function) or getattr(hl, function))(*arguments)


def describe() -> str:
    return f"Halide {importlib.metadata.version('halide')} with Adams2019"


def candidates(task: Task) -> list[Call]:
    program = Translation(task, Halide())
    # A reduction that is itself the output could not be tiled in registers.
    language = Halide()
    outputs = [
        language.compute(f"out{i}", tensor.shape, partial(language.read, tensor, unproven=False))
        for i, tensor in enumerate(program.outputs)
    ]
    for output in outputs:
        fix_shape(output.source.output_buffer(), output.shape)
        output.source.set_estimates([(0, extent) for extent in halide_order(output.shape)])
    pipeline = hl.Pipeline([output.source for output in outputs])
    target = hl.get_host_target()
    parameters = hl.AutoschedulerParams("Adams2019", {"parallelism": str(task.threads)})
    pipeline.apply_autoscheduler(target, parameters)
    compiled = pipeline.compile_to_callable([tensor.source for tensor in program.inputs], target)
    buffers = [hl.Buffer(array) for array in (*task.inputs.values(), *task.outputs)]

    def call() -> Any:
        compiled(*buffers)
        return task.outputs

    return [call]
