"""Apache TVM, with the best schedule that MetaSchedule finds by timing candidates."""

import os
import tempfile
from typing import Any

import tvm
import tvm.s_tir.tensor_intrin  # Slow to load, and no part of the tuning time.
from tvm.s_tir import meta_schedule

from peers import Call, Task, UnsupportedError
from peers.tvm_untuned import call_of, function_of, target_of

TRIALS = int(os.environ.get("TVM_TRIALS", "256"))


def describe() -> str:
    return f"MetaSchedule with {TRIALS} trials"


def candidates(task: Task) -> list[Call]:
    function, target = function_of(task), target_of(task)

    # The default builder loads all tensor intrinsics again, which can outlast its own time limit.
    def build(module: Any, target: Any, _parameters: Any) -> Any:
        return tvm.driver.build(module, target=target)

    builder = meta_schedule.builder.LocalBuilder(max_workers=task.threads, f_build=build)
    with tempfile.TemporaryDirectory() as folder:
        database = meta_schedule.tune_tir(
            function, target, folder, TRIALS, builder=builder, num_tuning_cores=task.threads, seed=1
        )
        schedule = meta_schedule.tir_integration.compile_tir(database, function, target)
    if schedule is None:
        raise UnsupportedError("MetaSchedule found no schedule that runs")
    return [call_of(schedule.mod, task)]
