"""Runs and times a row through the `texc` command."""

import json
import math
import re
import subprocess
import time
from pathlib import Path

import numpy as np
from row import FOLDERS, WORKLOADS, Row

FLOAT32_BYTES = 4


class TexcError(Exception):
    """What the command said when it failed."""


class TexcProgram:
    """A row's program and inputs, as files in `folder`."""

    def __init__(
        self,
        row: Row,
        folder: Path,
        executable: Path,
        threads: int = 1,
        cpu: str = "",
        target: str = "cpu",
    ) -> None:
        self.executable = executable
        self.threads = threads
        self.dynamic = row.dynamic
        self.timeout: float | None = None  # In seconds, for each command.
        self.source = folder / f"{row.workload}.te"
        self.source.write_text(row.program)
        self.inputs = {}
        for name, array in row.inputs().items():
            self.inputs[name] = folder / f"{name}.npy"
            np.save(self.inputs[name], array)
        (output_line,) = re.findall(r"^output (.*)", row.program, re.MULTILINE)
        self.outputs = {name: folder / f"{name}.npy" for name in re.findall(r"\w+", output_line)}
        self.flags = [f"--size={name}={value}" for name, value in row.sizes.items()]
        self.flags += [f"--in={name}={path}" for name, path in self.inputs.items()]
        self.flags += [f"--cpu={cpu}"] if cpu else []
        self.flags += [f"--target={target}"]

    def run(self, dynamic: bool = False) -> None:
        """Writes `outputs`."""
        self._call("run", [f"--out={name}={path}" for name, path in self.outputs.items()], dynamic)

    def bench(
        self, seconds: float, dynamic: bool = False, threads: int = 0, limits: bool = False
    ) -> dict[str, float]:
        flags = ["--json", f"--seconds={seconds}"] + ([] if limits else ["--no-limits"])
        figures: dict[str, float] = json.loads(self._call("bench", flags, dynamic, threads))
        return figures

    def _call(self, verb: str, flags: list[str], dynamic: bool, threads: int = 0) -> str:
        command = [str(self.executable), verb, str(self.source), *self.flags, *flags]
        command += [f"--threads={threads or self.threads}"]
        command += ["--dynamic"] if dynamic or self.dynamic else []
        try:
            done = subprocess.run(
                command, capture_output=True, text=True, check=False, timeout=self.timeout
            )
        except subprocess.TimeoutExpired:
            raise TexcError(f"texc {verb} took more than {self.timeout:.0f} s") from None
        if done.returncode != 0:
            cause = done.stderr.replace(f"{self.source.parent}/", "").partition("\n")[0]
            raise TexcError(cause or f"exit status {done.returncode}")
        return done.stdout


def peak_bytes(executable: Path, program: Path, sizes: dict[str, int], threads: int) -> int:
    """The most memory that a whole process holds, compiler included."""
    command = [str(executable), "bench", str(program), f"--threads={threads}"]
    command += [f"--size={name}={value}" for name, value in sizes.items()]
    command += ["--no-limits", "--seconds=0.01"]
    # The peak that `wait4` gives would include this process's own, which a child inherits.
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    peak_kilobytes = 0
    while process.poll() is None:
        status = Path(f"/proc/{process.pid}/status").read_text()
        peak_kilobytes = max([peak_kilobytes, *map(int, re.findall(r"VmHWM:\s*(\d+)", status))])
        time.sleep(0.002)
    if process.returncode != 0:
        raise TexcError(f"{program.name} ended with exit status {process.returncode}")
    return peak_kilobytes * 1024


def attention_megabytes(executable: Path, n: int, threads: int) -> float:
    """Beyond the four arguments."""
    sizes = {"heads": 12, "n": n, "d": 64}
    peak = peak_bytes(executable, WORKLOADS / "attention.te", sizes, threads)
    return (peak - 4 * FLOAT32_BYTES * math.prod(sizes.values())) / 1e6


def scan_megabytes(executable: Path, n: int, threads: int) -> float:
    """What a selective scan of n steps holds beyond its arguments, less what a short one does."""
    program, d, s = FOLDERS["recurrence"] / "selective_scan.te", 256, 16
    long, short = (
        peak_bytes(executable, program, {"n": steps, "d": d, "s": s}, threads)
        - FLOAT32_BYTES * steps * (3 * d + 2 * s)
        for steps in (n, 256)
    )
    return (long - short) / 1e6
