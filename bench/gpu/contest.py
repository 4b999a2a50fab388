"""Measures one row: texc's results are checked against PyTorch's, and then both are timed."""

import os
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from peers import Call, Task, pytorch
from row import Row
from texc_program import TexcError, TexcProgram
from worker import TOLERANCE, agrees

SECONDS_OF_TIMING = 0.25
# As in `texc bench`.
MIN_BATCH_MS = 2
WARM_UP_SHARE = 0.1
# Of the largest magnitude, where one rounding of float16 is 5e-4.
TOLERANCES = {"float32": TOLERANCE, "float16": 4e-3}
SECONDS_FOR_A_COMMAND = 60


@dataclass
class Outcome:
    row: Row
    checked: bool = False  # PyTorch gets the same results.
    wrong: bool = False  # It gets others, or texc fails.
    note: str = ""
    texc_ms: float | None = None
    pytorch_ms: float | None = None
    compile_ms: float | None = None
    share_of_copy: float | None = None  # Of the bandwidth of a copy that moves as many bytes.


class HostEvent:
    """Stands in for `torch.cuda.Event` in a rehearsal."""

    def record(self) -> None:
        self.seconds = time.perf_counter()

    def synchronize(self) -> None:
        """The CPU has no queue to wait for."""

    def elapsed_time(self, later: "HostEvent") -> float:
        return 1e3 * (later.seconds - self.seconds)


def on_host(result: Any) -> list[Any]:
    results = result if isinstance(result, list | tuple) else [result]
    return [tensor.detach().cpu() for tensor in results]


class Contest:
    def __init__(self, texc: Path, simulated: bool) -> None:
        self.texc = texc
        self.device = "cpu" if simulated else "cuda"
        # cuBLAS and cuDNN obey this whatever PyTorch's settings, whose names vary with its version.
        os.environ["NVIDIA_TF32_OVERRIDE"] = "0"
        torch.backends.cuda.matmul.allow_tf32 = False
        torch.backends.cudnn.allow_tf32 = False
        torch.backends.cudnn.benchmark = True
        if not simulated and not torch.cuda.is_available():
            sys.exit(f"{pytorch.describe()} cannot use this GPU: install a build for CUDA")

    def describe(self) -> str:
        return pytorch.describe() + (" with TF32 off" if self.device == "cuda" else " on the CPU")

    def measure(self, row: Row, deadline: float) -> Outcome:
        outcome = Outcome(row)
        with tempfile.TemporaryDirectory() as folder:
            try:
                program = TexcProgram(row, Path(folder), self.texc, target="cuda")
                program.timeout = min((deadline - time.monotonic()) / 2, SECONDS_FOR_A_COMMAND)
                program.run()
                self._compare(program, outcome)
            except TexcError as error:
                outcome.checked, outcome.wrong, outcome.note = False, True, str(error)
            except Exception as error:  # Any failure of PyTorch becomes a note in the table.
                cause = str(error).strip().partition("\n")[0][:200]
                outcome.note = f"{type(error).__name__}: {cause}"
        torch.cuda.empty_cache()
        return outcome

    def _compare(self, program: TexcProgram, outcome: Outcome) -> None:
        row = outcome.row
        inputs = {name: np.load(path) for name, path in program.inputs.items()}
        results = [np.load(path) for path in program.outputs.values()]
        calls = pytorch.candidates(Task(row, inputs, [], threads=1), self.device)
        if not all(agrees(on_host(call()), results, TOLERANCES[row.dtype]) for call in calls):
            raise TexcError("its results differ from PyTorch's")

        pytorch_ms = min(self._median_ms(call) for call in calls)
        outcome.checked = True
        figures = program.bench(SECONDS_OF_TIMING, limits=row.group == "memory")
        if figures["simulated"]:
            return
        outcome.pytorch_ms = pytorch_ms
        outcome.texc_ms = figures["median_ms"]
        outcome.compile_ms = figures["compile_ms"]
        if "peak_gbps" in figures:
            outcome.share_of_copy = figures["gbps"] / figures["peak_gbps"]

    def _batch_ms(self, call: Call, count: int) -> float:
        start, stop = (self._event() for _ in range(2))
        start.record()
        for _ in range(count):
            call()
        stop.record()
        stop.synchronize()
        return float(start.elapsed_time(stop))

    def _event(self) -> Any:
        return torch.cuda.Event(enable_timing=True) if self.device == "cuda" else HostEvent()

    def _median_ms(self, call: Call) -> float:
        count = 1
        warm = time.perf_counter() + WARM_UP_SHARE * SECONDS_OF_TIMING
        while (short := self._batch_ms(call, count) < MIN_BATCH_MS) or time.perf_counter() < warm:
            count *= 2 if short else 1
        samples: list[float] = []
        end = time.perf_counter() + SECONDS_OF_TIMING
        while not samples or time.perf_counter() < end:
            samples.append(self._batch_ms(call, count) / count)
        return statistics.median(samples)
