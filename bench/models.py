"""Times whole models beside ONNX Runtime and OpenVINO. docs/models.md gives the method."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

sys.path.append(str(Path(__file__).resolve().parent.parent / "examples" / "models"))

import pretrained
import texc_command

Figures = dict[str, float]
Inputs = dict[str, NDArray[Any]]


def resnet() -> Path:
    # In a process of its own, as a child's peak memory is at least its parent's.
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(pretrained.export_resnet, texc_command.BUILD / "models").result()


def exported(name: str) -> Path:
    path = texc_command.BUILD / "models" / f"{name}.onnx"
    if not path.exists():
        script = Path(__file__).with_name("architectures.py")
        subprocess.run([sys.executable, script, name, path], check=True)
    return path


def normal(*shape: int) -> NDArray[Any]:
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def images(batch: int) -> Inputs:
    return {"pixel_values": normal(batch, 3, 224, 224)}


def tokens(batch: int, length: int) -> Inputs:
    ids = np.random.default_rng(0).integers(1000, 30000, (batch, length))
    return {
        "input_ids": ids,
        "attention_mask": np.ones_like(ids),
        "token_type_ids": np.zeros_like(ids),
    }


@dataclass(frozen=True)
class Case:
    name: str
    model: Callable[[], Path]
    inputs: Inputs
    output: str
    dynamic: bool = False
    tolerance: float = 1e-4  # Of the largest expected magnitude.


def architecture(title: str, name: str, x: NDArray[Any], more: Inputs | None = None) -> Case:
    tolerance = 1e-2 if name.endswith("float16") else 1e-4
    inputs = {"x": x} | (more or {})
    return Case(f"{title}, dynamic", partial(exported, name), inputs, "y", True, tolerance)


def minilm(batch: int, length: int, dynamic: bool) -> Case:
    name = f"MiniLM, {batch} x {length} tokens" + (", dynamic" if dynamic else "")
    return Case(name, pretrained.fetch_minilm, tokens(batch, length), "last_hidden_state", dynamic)


CASES = [
    Case("ResNet-50, batch 1", resnet, images(1), "logits"),
    minilm(1, 128, dynamic=False),
    minilm(1, 128, dynamic=True),
    minilm(1, 12, dynamic=True),
    minilm(8, 45, dynamic=True),
    minilm(1, 512, dynamic=True),
    Case("ResNet-50, batch 4, dynamic", resnet, images(4), "logits", dynamic=True),
    architecture("MobileNetV2", "mobilenet_v2", normal(1, 3, 224, 224)),
    architecture("Swin-T", "swin_t", normal(1, 3, 224, 224)),
    architecture("U-Net, 128 x 128", "unet", normal(1, 3, 128, 128)),
    architecture("wav2vec2, 4 layers, 3 s", "wav2vec2", normal(1, 48000)),
    architecture("Whisper-tiny's encoder", "whisper_encoder", normal(1, 80, 3000)),
    architecture("MiniLM in float16, 128 tokens", "minilm_float16", tokens(1, 128)["input_ids"]),
    architecture(
        "DistilGPT2, 1 token after 128",
        "distilgpt2",
        tokens(1, 1)["input_ids"],
        {f"past{i}": normal(1, 12, 128, 64) for i in range(12)},
    ),
]


def turn(command: list[str]) -> Figures:
    """The figures that a fresh process prints, with the most memory that it held."""
    with tempfile.TemporaryFile() as printed:
        process = subprocess.Popen(command, stdout=printed)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            sys.exit(f"{' '.join(command[:3])} ended with exit status {process.returncode}")
        printed.seek(0)
        figures: Figures = json.load(printed)
    return figures | {"megabytes": usage.ru_maxrss * 1024 / 1e6}


def measure(case: Case, options: argparse.Namespace, folder: Path) -> tuple[list[str], float]:
    """The cells of the case's row, and its error."""
    model = case.model()
    flags = [f"--threads={options.threads}", *(["--dynamic"] if case.dynamic else [])]
    ours = [texc_command.texc_program(), "bench", str(model), *flags, "--json", "--no-limits"]
    ours += [f"--seconds={options.seconds}", *texc_command.input_flags(case.inputs, folder)]
    peer = [sys.executable, str(Path(__file__).with_name("model_peer.py")), str(model), str(folder)]
    peer += [str(options.threads), str(options.seconds)]
    commands = (ours, [*peer, "openvino"], [*peer, "onnxruntime"])
    rounds = [[turn(command) for command in commands] for _ in range(options.rounds)]
    texc, vino, ort = zip(*rounds, strict=True)

    expected = np.load(folder / "expected.npy").astype(np.float32)
    actual = texc_command.run(model, case.inputs, case.output, *flags)
    error = float(np.abs(actual - expected).max() / np.abs(expected).max())
    times = [min(each["median_ms"] for each in turns) for turns in (texc, ort, vino)]
    peaks = [max(each["megabytes"] for each in turns) for turns in (texc, ort)]
    compile_seconds = statistics.median(each["compile_ms"] for each in texc) / 1e3
    cells = [case.name, f"{min(times[1:]) / times[0]:.2f}x", *(f"{ms:.1f}" for ms in times)]
    cells += [f"{error:.0e}", f"{compile_seconds:.2f}", f"{peaks[0]:.0f}"]
    return [*cells, f"{peaks[1]:.0f} ({peaks[1] - ort[0]['idle_megabytes']:.0f})"], error


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", default="", metavar="TEXT", help="the rows with this in their name"
    )
    parser.add_argument("--rounds", type=int, default=5, help="turns for each (%(default)s)")
    parser.add_argument("--seconds", type=float, default=1, help="a turn's length (%(default)s)")
    parser.add_argument("--threads", type=int, default=2, help="for all (%(default)s)")
    options = parser.parse_args()
    cases = [case for case in CASES if options.only.lower() in case.name.lower()]
    if not cases:
        parser.error("the rows are: " + "; ".join(case.name for case in CASES))
    if min(options.rounds, options.seconds, options.threads) <= 0:
        parser.error("rounds, seconds and threads must be positive")

    peers = f"ONNX Runtime (ORT) {version('onnxruntime')}, OpenVINO (OV) {version('openvino')}"
    print(f"{peers}, {options.threads} threads.\n")
    print(
        "| Model | Ratio | texc, ms | ORT, ms | OV, ms | Error | Compile, s | texc, MB | ORT, MB |"
    )
    print("|---" + "|--:" * 8 + "|")
    wrong = []
    for case in cases:
        with tempfile.TemporaryDirectory() as folder:
            cells, error = measure(case, options, Path(folder))
        print("| " + " | ".join(cells) + " |", flush=True)
        if not error <= case.tolerance:
            wrong.append(case.name)
    if wrong:
        sys.exit("the results differ from ONNX Runtime's on: " + "; ".join(wrong))


if __name__ == "__main__":
    main()
