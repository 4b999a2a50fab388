"""Runs the trials of pytorch_trials.py with texc's wheel, which is unpacked but not installed."""

import os
import sys
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from gpu.tests import Tally, run_process

SCRIPT = Path(__file__).with_name("pytorch_trials.py")
# Each with what it must print.
TRIALS = {
    "call": "",
    "gradient": "",
    "backend": "",
    "stream": "",
    "graph": "",
    "bad_index": "12345",
}
# In a rehearsal PyTorch has only the CPU.
NEED_A_GPU = ("stream", "graph")


def find_wheel(bundle: Path) -> Path | None:
    """The newest in the bundle's folder or beside it."""
    wheels = [wheel for folder in (bundle, bundle.parent) for wheel in folder.glob("texc-*.whl")]
    return max(wheels, key=lambda wheel: wheel.stat().st_mtime, default=None)


def run_trial(name: str, device: str, package: str, seconds: float) -> tuple[str, str]:
    """Its verdict, and what it printed."""
    if device == "cpu" and name in NEED_A_GPU:
        return "skipped", "It needs a GPU.\n"
    path = os.pathsep.join(filter(None, [package, os.environ.get("PYTHONPATH")]))
    command = [sys.executable, "-B", str(SCRIPT), name, device]
    verdict, output = run_process(command, seconds, os.environ | {"PYTHONPATH": path})
    if verdict == "passed" and TRIALS[name] not in output:
        return "failed", f"{output}That does not mention {TRIALS[name]}.\n"
    return verdict, output


def run_trials(wheel: Path, device: str, seconds: float, log: Path) -> Tally:
    tally = Tally("trials with PyTorch's tensors", log)
    with tempfile.TemporaryDirectory() as package, ThreadPoolExecutor(len(TRIALS)) as pool:
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(package)
        tally.record(
            TRIALS, pool.map(lambda name: run_trial(name, device, package, seconds), TRIALS)
        )
    return tally
