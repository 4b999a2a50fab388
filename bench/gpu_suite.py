"""Runs texc's CUDA tests, and times the speed suite beside PyTorch, on this machine's GPU.

On texc's simulator it rehearses: small sizes are checked against PyTorch on the CPU, and no time is
reported.
"""

import argparse
import importlib.util
import json
import os
import re
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

if missing := [name for name in ("numpy", "torch") if not importlib.util.find_spec(name)]:
    sys.exit(f"{sys.executable} lacks {' and '.join(missing)}: set PYTHON to one that has both")

import torch
from gpu.contest import Contest, Outcome
from gpu.gpu_row import GpuRow
from gpu.nvrtc import find_nvrtc
from gpu.rows import gpu_rows, shrunk
from gpu.table import markdown
from gpu.tests import Tally, run_tests
from gpu.trials import find_wheel, run_trials
from row import WORKLOADS

BUNDLE = Path(__file__).resolve().parent.parent
TEXC = BUNDLE / "texc"
# The counts of spills take long, and a GPU adds nothing to them.
TESTS = "-*Spills*"
# The tests may take this share of the time, and the rows have what they leave.
SHARE_OF_TESTS = 0.4
# No row starts with less time than this left.
SECONDS_FOR_A_ROW = 15


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="run", description=__doc__)
    add = parser.add_argument
    add("--only", type=re.compile, default="", metavar="PATTERN", help="the rows with such a name")
    add("--tests", default=TESTS, metavar="FILTER", help="a GoogleTest filter; '' runs no test")
    add("--minutes", type=float, default=7.5, help="leave out what would end later (%(default)s)")
    add("--results", type=Path, default="gpu-results", help="for the table and logs (%(default)s)")
    add("--wheel", type=Path, default=find_wheel(BUNDLE), help="texc's; by default one beside this")
    options = parser.parse_args()
    if options.wheel and not zipfile.is_zipfile(options.wheel):
        parser.error(f"{options.wheel} is not a wheel")
    return options


def find_device() -> tuple[str, bool]:
    """Its name, and whether it is the simulator. Ends the run if texc cannot use CUDA."""
    command = [str(TEXC), "bench", str(WORKLOADS / "tensor_add.te"), "--size=n=1"]
    command += ["--target=cuda", "--json", "--seconds=0", "--no-limits"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(done.stderr.strip() or f"texc ended with the status {done.returncode}")
    figures = json.loads(done.stdout)
    return figures["device"], figures["simulated"]


def run_checks(options: argparse.Namespace, device: str, seconds: float) -> list[Tally]:
    """The tests and the trials time nothing, so they share the GPU."""
    folder = options.results
    with ThreadPoolExecutor() as pool:
        runs = []
        if options.tests:
            runs.append(pool.submit(run_tests, TEXC, options.tests, seconds, folder / "tests.log"))
        if wheel := options.wheel:
            runs.append(pool.submit(run_trials, wheel, device, seconds, folder / "pytorch.log"))
        return [run.result() for run in runs]


def measure_all(rows: list[GpuRow], contest: Contest, deadline: float) -> list[Outcome]:
    outcomes = []
    for number, row in enumerate(rows, 1):
        left = deadline - time.monotonic()
        if left < SECONDS_FOR_A_ROW:
            outcomes.append(Outcome(row, note="left out for lack of time"))
            continue
        print(f"[{number}/{len(rows)}] {row.name}", file=sys.stderr, flush=True)
        outcomes.append(contest.measure(row, deadline))
    return outcomes


def main() -> int:
    start = time.monotonic()
    options = parse_options()
    seconds = 60 * options.minutes
    os.environ |= {"TEXC_CACHE": "off", "TEXC_SOURCE_DIR": str(BUNDLE), "TEXC_REQUIRE_NVRTC": "1"}
    # The bundled texc is a program of its own, which knows nothing of this Python's packages.
    if not os.environ.get("TEXC_NVRTC") and (nvrtc := find_nvrtc(torch.version.cuda)):
        os.environ["TEXC_NVRTC"] = str(nvrtc)
    device, simulated = find_device()
    contest = Contest(TEXC, simulated)
    options.results.mkdir(parents=True, exist_ok=True)

    print(f"Running on {device}", file=sys.stderr, flush=True)
    tallies = run_checks(options, contest.device, SHARE_OF_TESTS * seconds)
    rows = [row for row in gpu_rows() if options.only.search(row.name)]
    outcomes = measure_all(shrunk(rows) if simulated else rows, contest, start + seconds)

    setting = f"{device}; {contest.describe()}; {time.monotonic() - start:.0f} s in all"
    text = markdown(setting, simulated, tallies, outcomes)
    if not options.wheel:
        text += "\n\nNo wheel of texc lies beside the bundle, so PyTorch's tensors were not tried."
    (options.results / "table.md").write_text(text + "\n")
    print(text)
    complete = all(outcome.checked for outcome in outcomes) and all(t.all_pass for t in tallies)
    return 0 if complete else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except OSError as failure:
        sys.exit(str(failure))
    except KeyboardInterrupt:
        sys.exit("interrupted")
