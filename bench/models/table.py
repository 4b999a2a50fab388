"""Times whole models beside ONNX Runtime and OpenVINO. docs/models.md gives the method."""

import argparse
import json
import math
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from case import Case
from cases import groups
from numpy.typing import NDArray

TEXC = Path(__file__).resolve().parents[2] / "build/bin/texc"
# Two sides round a quantised model differently, so one may be this much further from the original.
MOST_OF_PEERS_ERROR = 1.2

Figures = dict[str, float]


@dataclass(frozen=True)
class Outcome:
    cells: list[str]
    ratio: float
    is_right: bool


def turn(command: list[str]) -> Figures:
    """The figures that a fresh process prints, with the most memory that it held."""
    # The peak that `wait4` gives would include this process's own, which a child inherits.
    with tempfile.NamedTemporaryFile("r") as peak:
        timed = ["time", "--format=%M", f"--output={peak.name}", *command]
        done = subprocess.run(timed, stdout=subprocess.PIPE, check=False)
        if done.returncode != 0:
            sys.exit(f"{' '.join(command[:3])} ended with exit status {done.returncode}")
        figures: Figures = json.loads(done.stdout)
        return figures | {"megabytes": int(peak.read()) * 1024 / 1e6}


def greatest_error(actual: NDArray[Any], expected: NDArray[Any]) -> float:
    if actual.shape != expected.shape:
        return math.inf
    return float(np.abs(actual.astype(float) - expected).max() / np.abs(expected).max())


def typical_error(actual: NDArray[Any], expected: NDArray[Any]) -> float:
    return float(np.linalg.norm(actual - expected) / np.linalg.norm(expected))


def measure(case: Case, options: argparse.Namespace, folder: Path) -> Outcome:
    def peer(name: str, model: Path, seconds: float) -> list[str]:
        script = Path(__file__).with_name("peer.py")
        words = (model, folder, options.threads, seconds, name, int(case.rounds_activations))
        return [sys.executable, str(script), *map(str, words)]

    def result_of(name: str) -> NDArray[Any]:
        array: NDArray[Any] = np.load(folder / f"{name}.npy")
        return array

    model = case.model()
    np.savez(folder / "inputs.npz", allow_pickle=False, **case.inputs)
    flags = [str(case.program() if case.program else model), f"--in={folder}/inputs.npz"]
    flags += [f"--threads={options.threads}", *(["--dynamic"] if case.dynamic else [])]
    ours = [str(TEXC), "bench", *flags, "--json", "--no-limits", f"--seconds={options.seconds}"]
    commands = (ours, *(peer(name, model, options.seconds) for name in ("onnxruntime", "openvino")))
    texc, ort, vino = zip(
        *([turn(each) for each in commands] for _ in range(options.rounds)), strict=True
    )
    run = [
        str(TEXC),
        "run",
        *flags,
        f"--out={case.output}={folder}/texc.npy",
        f"--out={folder}/rest.npz",
    ]
    subprocess.run(run, check=True)

    expected, error_of, allowed, beside = (
        result_of("onnxruntime"),
        greatest_error,
        case.tolerance,
        "",
    )
    if case.original:
        turn(peer("onnxruntime", case.original(), 1e-9))
        peers_result, expected, error_of = expected, result_of("onnxruntime"), typical_error
        peers_error = error_of(peers_result, expected)
        allowed, beside = allowed + MOST_OF_PEERS_ERROR * peers_error, f" ({peers_error:.1e})"
    error = error_of(result_of("texc"), expected)

    times = [min(each["median_ms"] for each in turns) for turns in (texc, ort, vino)]
    vino_counts = (
        math.isfinite(times[2]) and error_of(result_of("openvino"), expected) <= 2 * allowed
    )
    ratio = min(times[1 : 3 if vino_counts else 2]) / times[0]
    peaks = [max(each["megabytes"] for each in turns) for turns in (texc, ort)]
    compile_seconds = statistics.median(each["compile_ms"] for each in texc) / 1e3
    cells = [case.name, f"{ratio:.2f}x", *(f"{ms:.3g}" for ms in times)]
    if not vino_counts:
        cells[-1] = f"({cells[-1]}, inexact)" if math.isfinite(times[2]) else "refuses"
    cells += [f"{error:.1e}{beside}", f"{compile_seconds:.2f}", f"{peaks[0]:.0f}"]
    cells += [f"{peaks[1]:.0f} ({peaks[1] - ort[0]['idle_megabytes']:.0f})"]
    return Outcome(cells, ratio, error <= allowed)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--group", nargs="+", action="extend", choices=groups(0), help="by default, all")
    add("--only", default="", metavar="TEXT", help="the rows with this in their name")
    add("--seed", type=int, default=0, help="draws the group narrow-shapes")
    add("--rounds", type=int, default=5, help="turns for each (%(default)s)")
    add("--seconds", type=float, default=1, help="a turn's length (%(default)s)")
    add("--threads", type=int, default=2, help="for all (%(default)s)")
    options = parser.parse_args()
    if min(options.rounds, options.seconds, options.threads) <= 0:
        parser.error("rounds, seconds and threads must be positive")
    return options


def print_table(cases: list[Case], options: argparse.Namespace) -> list[Outcome]:
    print(
        "| Model | Ratio | texc, ms | ORT, ms | OV, ms | Error | Compile, s | texc, MB | ORT, MB |"
    )
    print("|---" + "|--:" * 8 + "|")
    outcomes = []
    for case in cases:
        with tempfile.TemporaryDirectory() as folder:
            outcomes.append(measure(case, options, Path(folder)))
        print("| " + " | ".join(outcomes[-1].cells) + " |", flush=True)
    print(f"\nGeometric mean: {statistics.geometric_mean(each.ratio for each in outcomes):.2f}x.")
    return outcomes


def main() -> None:
    options = parse_options()
    peers = f"ONNX Runtime (ORT) {version('onnxruntime')}, OpenVINO (OV) {version('openvino')}"
    print(f"{peers}, {options.threads} threads.")
    outcomes = []
    for name, cases in groups(options.seed).items():
        chosen = [case for case in cases if options.only.lower() in case.name.lower()]
        if chosen and name in (options.group or [name]):
            print(f"\n{name}\n")
            outcomes += print_table(chosen, options)
    if not outcomes:
        sys.exit(f"no row has '{options.only}' in its name")
    if wrong := [each.cells[0] for each in outcomes if not each.is_right]:
        sys.exit("the results differ from ONNX Runtime's on: " + "; ".join(wrong))


if __name__ == "__main__":
    main()
