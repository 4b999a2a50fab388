"""Apache TVM as it comes: a `te` program, compiled for this CPU with no schedule."""

from collections.abc import Callable, Sequence
from typing import Any

import tvm
from tvm import te

from peers import Call, Task
from peers.translation import Reducer, Translation, Values

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "and": te.all,
    "minimum": te.min,
    "maximum": te.max,
    "select": te.if_then_else,
    "float32": lambda x: te.const(x, "float32"),
    "int32": lambda x: x.astype("int32"),
}


class TensorExpressions:
    def placeholder(self, name: str, shape: Sequence[int], dtype: str) -> Any:
        return te.placeholder(shape, dtype, name)

    def compute(self, name: str, shape: list[int], body: Callable[[Values], Any]) -> Any:
        return te.compute(shape, lambda *indices: body(list(indices)), name)

    def reduction(
        self,
        name: str,
        shape: list[int],
        extents: list[int],
        reducer: Reducer,
        body: Callable[[Values, Values], Values],
    ) -> Values:
        axes = [te.reduce_axis((0, extent), f"r{i}") for i, extent in enumerate(extents)]
        combiner = te.comm_reducer(
            lambda a, b: tuple(reducer.combine(list(a), list(b))),
            lambda *_: tuple(reducer.identity),
        )
        points = [axis.var for axis in axes]
        tensors = self.compute(name, shape, lambda at: combiner(tuple(body(at, points)), axes))
        return list(tensors) if len(reducer.identity) > 1 else [tensors]

    def read(self, tensor: Any, indices: Values, unproven: bool) -> Any:
        return tensor(*indices)

    def constant(self, value: float) -> Any:
        return te.const(value, "float32")

    def call(self, function: str, arguments: Values) -> Any:
        return (FUNCTIONS.get(function) or getattr(te, function))(*arguments)


def function_of(task: Task) -> Any:
    program = Translation(task, TensorExpressions())
    return te.create_prim_func([*program.inputs, *program.outputs])


def target_of(task: Task) -> Any:
    cpu = tvm.target.codegen.llvm_get_system_cpu()
    return tvm.target.Target({"kind": "llvm", "mcpu": cpu, "num-cores": task.threads})


def call_of(function: Any, task: Task) -> Call:
    compiled = tvm.compile(function, target_of(task)).jit()["main"]
    tensors = [tvm.runtime.from_dlpack(array) for array in (*task.inputs.values(), *task.outputs)]

    def call() -> Any:
        compiled(*tensors)
        return task.outputs

    return call


def describe() -> str:
    return f"TVM {tvm.__version__}"


def candidates(task: Task) -> list[Call]:
    return [call_of(function_of(task), task)]
