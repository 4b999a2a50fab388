"""Runs the CUDA tests, several at once, as most of their time is NVRTC's.

Each has a process of its own, since a fault on the device would fail every later test in it.
"""

import os
import subprocess
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

# Each holds a CUDA context, of up to half a gigabyte on the device.
MOST_PROCESSES = 12
VERDICTS = ("passed", "failed", "skipped", "ran out of time")


@dataclass(frozen=True)
class Tally:
    subject: str
    log: Path
    tests: dict[str, list[str]] = field(default_factory=lambda: {each: [] for each in VERDICTS})

    def record(self, names: Iterable[str], results: Iterable[tuple[str, str]]) -> None:
        """Each result is a verdict, and what that test printed."""
        with self.log.open("w") as file:
            for name, (verdict, output) in zip(names, results, strict=True):
                self.tests[verdict].append(name)
                print(f"{name}: {verdict}", file=file, flush=True)
                file.write("" if verdict == "passed" else f"{output}\n")

    @property
    def all_pass(self) -> bool:
        bad = self.tests["failed"] or self.tests["ran out of time"]
        return bool(self.tests["passed"]) and not bad


def list_tests(program: Path, pattern: str) -> list[str]:
    command = [str(program), "--gtest_list_tests", f"--gtest_filter={pattern}"]
    names = []
    suite = ""
    for line in subprocess.check_output(command, text=True).splitlines():
        if line.startswith(" "):
            names.append(suite + line.split()[0])
        elif line:
            suite = line.split()[0]
    return names


def run_process(
    command: list[str], seconds: float, environment: dict[str, str] | None = None
) -> tuple[str, str]:
    """Its verdict, and what it printed."""
    try:
        done = subprocess.run(
            command,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            check=False,
            timeout=max(seconds, 0),
        )
    except subprocess.TimeoutExpired:
        return "ran out of time", ""
    if done.returncode != 0:
        return "failed", f"{done.stdout}The exit status is {done.returncode}.\n"
    return "passed", done.stdout


def run_test(program: Path, name: str, deadline: float) -> tuple[str, str]:
    command = [str(program), f"--gtest_filter={name}"]
    verdict, output = run_process(command, deadline - time.monotonic())
    return "skipped" if verdict == "passed" and "[       OK ]" not in output else verdict, output


def run_tests(program: Path, pattern: str, seconds: float, log: Path) -> Tally:
    deadline = time.monotonic() + seconds
    names = list_tests(program, pattern)
    tally = Tally("CUDA tests", log)
    processes = min(len(os.sched_getaffinity(0)), MOST_PROCESSES)
    with ThreadPoolExecutor(processes) as pool:
        tally.record(names, pool.map(lambda name: run_test(program, name, deadline), names))
    return tally
