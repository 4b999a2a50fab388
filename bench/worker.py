"""The process of one peer. It answers the pickled requests of `peer_process.PeerProcess`."""

import importlib
import os
import pickle
import sys
import time
import traceback
from pathlib import Path
from typing import Any

import numpy as np
from peers import NO_SUCH_OPERATION, Call, Task, UnsupportedError, aligned_copy
from row import Array, Row
from timing import keep_freed_memory, median_ms

# Of the largest expected magnitude. Sums that are grouped differently stay well within it.
TOLERANCE = 2e-4
# How long each spelling is timed for, to find the fastest.
AUDITION_SECONDS = 0.1


def agrees(result: Any, expected: list[Array], tolerance: float = TOLERANCE) -> bool:
    results = result if isinstance(result, list | tuple) else [result]
    for got, wanted in zip(results, expected, strict=True):
        allowed = 0
        if wanted.dtype.kind in "fc":
            allowed = max(tolerance, 2 * np.finfo(wanted.dtype).eps) * np.abs(wanted).max()
        if not np.abs(np.asarray(got).reshape(wanted.shape) - wanted).max() <= allowed:
            return False
    return True


class Worker:
    def __init__(self, module: str, threads: int) -> None:
        self.peer = importlib.import_module(f"peers.{module}")
        self.threads = threads
        self.call: Call = lambda: None

    def describe(self) -> str:
        return str(self.peer.describe())

    def prepare(self, row: Row, inputs: dict[str, Path], outputs: list[Path]) -> float | None:
        """Picks the fastest spelling and returns its compile time, or None if results differ."""
        self.call = lambda: None
        expected = [np.load(path) for path in outputs]
        arguments = {name: aligned_copy(np.load(path)) for name, path in inputs.items()}
        buffers = [aligned_copy(np.zeros_like(array)) for array in expected]
        auditions = []
        start = time.perf_counter()
        for call in self.peer.candidates(Task(row, arguments, buffers, self.threads)):
            compile_ms = 1e3 * (time.perf_counter() - start)
            for buffer in buffers:
                buffer.fill(0)
            if not agrees(call(), expected):
                return None
            auditions.append((median_ms(call, AUDITION_SECONDS), compile_ms, call))
            start = time.perf_counter()
        if not auditions:
            raise UnsupportedError(NO_SUCH_OPERATION)
        _, compile_ms, self.call = min(auditions, key=lambda audition: audition[0])
        return compile_ms

    def time(self, seconds: float) -> float:
        return median_ms(self.call, seconds)


def main() -> None:
    keep_freed_memory()
    requests = os.fdopen(sys.stdin.fileno(), "rb")
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Libraries print.
    worker = None
    while requests.peek():
        method, arguments = pickle.load(requests)
        try:
            worker = worker or Worker(sys.argv[1], int(sys.argv[2]))
            reply = getattr(worker, method)(*arguments)
        except UnsupportedError as error:
            reply = error
        except Exception as error:  # Any failure of a peer becomes a note in the table.
            traceback.print_exc()
            cause = str(error).strip().partition("\n")[0][:200]
            reply = UnsupportedError(f"{type(error).__name__}: {cause}")
        pickle.dump(reply, replies)
        replies.flush()


if __name__ == "__main__":
    main()
