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
from peers import Call, pytorch
from report import figure
from texc_program import TexcError
from worker import agrees

from gpu.gpu_row import GpuRow, widened
from gpu.program import GpuProgram

SECONDS_OF_TIMING = 0.25
# As in `texc bench`.
MIN_BATCH_MS = 2
WARM_UP_SHARE = 0.1
SECONDS_FOR_A_COMMAND = 60
SECONDS_OF_TUNING = 10


@dataclass
class Outcome:
    row: GpuRow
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
    tensors = [tensor.detach().cpu() for tensor in results]
    return [each.float() if each.dtype == torch.bfloat16 else each for each in tensors]


class Contest:
    def __init__(self, texc: Path, simulated: bool) -> None:
        self.texc = texc
        self.device = "cpu" if simulated else "cuda"
        # cuBLAS and cuDNN obey this whatever PyTorch's settings, whose names vary with its version.
        os.environ["NVIDIA_TF32_OVERRIDE"] = "0"
        torch.backends.cuda.matmul.allow_tf32 = False
        torch.backends.cudnn.allow_tf32 = False
        torch.backends.cudnn.benchmark = True
        # Attention is measured against FlashAttention-2, to which PyTorch may prefer cuDNN.
        torch.backends.cuda.enable_cudnn_sdp(False)
        if not simulated and not torch.cuda.is_available():
            sys.exit(f"{pytorch.describe()} cannot use this GPU: install a build for CUDA")

    def describe(self) -> str:
        return pytorch.describe() + (" with TF32 off" if self.device == "cuda" else " on the CPU")

    def measure(self, row: GpuRow, deadline: float) -> Outcome:
        outcome = Outcome(row)
        with tempfile.TemporaryDirectory() as folder:
            try:
                program = GpuProgram(row, Path(folder), self.texc)
                share = (deadline - time.monotonic()) / (3 if row.tuned else 2)
                program.timeout = min(share, SECONDS_FOR_A_COMMAND)
                if row.tuned:
                    outcome.note = self._tune(program, min(SECONDS_OF_TUNING, share / 3))
                program.run()
                self._compare(program, outcome)
            except TexcError as error:
                outcome.checked, outcome.wrong, outcome.note = False, True, str(error)
            except Exception as error:  # Any failure of PyTorch becomes a note in the table.
                cause = str(error).strip().partition("\n")[0][:200]
                outcome.note = f"{type(error).__name__}: {cause}"
        torch.cuda.empty_cache()
        return outcome

    def _tune(self, program: GpuProgram, seconds: float) -> str:
        tuning = program.tune(seconds)
        changes = "; ".join(tuning["changes"]) or "nothing"
        note = f"the best of {tuning['candidates']} schedules changes {changes}"
        if self.device == "cuda":
            note += f", and the automatic one takes {figure(tuning['automatic_ms'])} ms"
        return note

    def _compare(self, program: GpuProgram, outcome: Outcome) -> None:
        row = outcome.row
        inputs = {name: np.load(path) for name, path in program.inputs.items()}
        results = [widened(np.load(path)) for path in program.outputs.values()]
        calls = row.pytorch_calls(inputs, self.device)
        if not all(agrees(on_host(call()), results, row.tolerance) for call in calls):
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
