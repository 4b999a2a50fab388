"""Runs a peer in a process of its own, which is stopped whenever another is timed."""

import os
import pickle
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from peers import UnsupportedError

# Each column's module in peers/. A row's ratio is against the fastest of the libraries.
LIBRARIES = {
    "OpenBLAS": "openblas",
    "PyTorch": "pytorch",
    "ONNX Runtime": "onnx_runtime",
    "XLA": "xla",
    "OpenCV": "opencv",
    "Numba": "numba_loops",
    "SciPy": "scipy_routines",
}
RIVALS = {"torch.compile": "torch_compile", "Halide": "halide_adams", "TVM": "tvm_untuned"}
TUNED = {"TVM tuned": "tvm_tuned"}

THREAD_VARIABLES = ("OMP", "OPENBLAS", "MKL", "HL", "TVM")


def environment(module: str, threads: int, cpu: str) -> dict[str, str]:
    variables = dict(os.environ)
    variables |= {f"{library}_NUM_THREADS": str(threads) for library in THREAD_VARIABLES}
    variables["JAX_PLATFORMS"] = "cpu"
    if module in ("pytorch", "torch_compile"):
        # OpenMP threads that wake on one core spin through whole time slices, each for the other.
        variables["OMP_PROC_BIND"] = "true"
    if module == "openblas":
        for override in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
            variables.pop(override, None)
        if cpu:
            variables["OPENBLAS_CORETYPE"] = cpu
    return variables


class PeerProcess:
    def __init__(self, name: str, threads: int, cpu: str, logs: Path) -> None:
        self.name = name
        self.module = (LIBRARIES | RIVALS | TUNED)[name]
        self.threads = threads
        self.cpu = cpu
        self.log = logs / f"{self.module}.log"
        self.log.write_text("")
        self.process: subprocess.Popen[bytes] | None = None

    def ask(self, method: str, *arguments: object) -> Any:
        """Calls a method of `worker.Worker`. A process that has died is replaced."""
        process = self.process = self.process or self._start()
        assert process.stdin and process.stdout
        try:
            process.send_signal(signal.SIGCONT)
            pickle.dump((method, arguments), process.stdin)
            process.stdin.flush()
            reply = pickle.load(process.stdout)
        except (EOFError, BrokenPipeError):
            self.close()
            raise UnsupportedError(f"its process died; see {self.log.name}") from None
        process.send_signal(signal.SIGSTOP)  # Its idle threads would spin.
        if isinstance(reply, UnsupportedError):
            raise reply
        return reply

    def close(self) -> None:
        if self.process:
            with suppress(ProcessLookupError):  # Its own group holds any tuner's helpers too.
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
            self.process = None

    def _start(self) -> subprocess.Popen[bytes]:
        worker = Path(__file__).with_name("worker.py")
        with self.log.open("a") as log:
            return subprocess.Popen(
                [sys.executable, worker, self.module, str(self.threads)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=environment(self.module, self.threads, self.cpu),
                process_group=0,  # The system then ends it, even stopped, if the suite is killed.
            )
