"""Runs an ONNX file on NumPy arrays through the `texc` command."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

BUILD = Path(__file__).resolve().parents[2] / "build"


def texc_program() -> str:
    """The one that TEXC names, or else that of this source tree, or else an installed one."""
    built = BUILD / "bin/texc"
    return os.environ.get("TEXC") or (str(built) if built.exists() else "texc")


def input_flags(inputs: Mapping[str, NDArray[Any]], folder: Path) -> list[str]:
    """Saves the arrays in `folder`."""
    for name, array in inputs.items():
        np.save(folder / f"{name}.npy", array)
    return [f"--in={name}={folder / name}.npy" for name in inputs]


def run(model: Path, inputs: Mapping[str, NDArray[Any]], output: str, *flags: str) -> NDArray[Any]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command = [texc_program(), "run", str(model), *input_flags(inputs, folder), *flags]
        command.append(f"--out={output}={folder}/out.npy")
        status = subprocess.run(command, stdout=subprocess.DEVNULL).returncode  # Other outputs.
        if status != 0:
            sys.exit(status)  # It has said why.
        result: NDArray[Any] = np.load(folder / "out.npy")
        return result
