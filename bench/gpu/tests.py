"""Runs the CUDA tests in several processes, as most of their time is NVRTC's."""

import os
import re
import subprocess
import tempfile
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

# Each holds a CUDA context, of up to half a gigabyte on the device.
MOST_PROCESSES = 12


@dataclass(frozen=True)
class Tally:
    total: int
    passed: int
    skipped: int
    failed: list[str]
    log: Path

    @property
    def unfinished(self) -> int:
        """Cut off by the time limit or by a crash."""
        return self.total - self.passed - self.skipped - len(self.failed)

    @property
    def all_pass(self) -> bool:
        return self.passed > 0 and not self.failed and self.unfinished == 0


def run_shards(command: list[str], seconds: float) -> str:
    shards = min(len(os.sched_getaffinity(0)), MOST_PROCESSES)
    deadline = time.monotonic() + seconds
    with ExitStack() as stack:
        running = []
        for shard in range(shards):
            output = stack.enter_context(tempfile.TemporaryFile("w+", errors="replace"))
            share = {"GTEST_TOTAL_SHARDS": str(shards), "GTEST_SHARD_INDEX": str(shard)}
            process = subprocess.Popen(
                command, stdout=output, stderr=output, env=os.environ | share
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            running.append((process, output))
        text = ""
        for process, output in running:
            with suppress(subprocess.TimeoutExpired):
                process.wait(max(deadline - time.monotonic(), 0))
            process.kill()
            process.wait()
            output.seek(0)
            text += f"{output.read()}\nThat process ended with the status {process.returncode}.\n\n"
        return text


def run_tests(program: Path, pattern: str, seconds: float, log: Path) -> Tally:
    command = [str(program), f"--gtest_filter={pattern}", "--gtest_color=no"]
    listed = subprocess.check_output([*command, "--gtest_list_tests"], text=True)
    text = run_shards(command, seconds)
    log.write_text(text)

    def ended(verdict: str) -> list[str]:
        return re.findall(rf"^\[ +{verdict} +\] ([^ ,]+).* \(\d+ ms\)$", text, re.MULTILINE)

    total = len(re.findall(r"^  \w", listed, re.MULTILINE))
    return Tally(total, len(ended("OK")), len(ended("SKIPPED")), ended("FAILED"), log)
