"""A row's program as the `texc` command runs it on a GPU."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from texc_program import TexcProgram

from gpu.gpu_row import GpuRow


class GpuProgram(TexcProgram):
    def __init__(self, row: GpuRow, folder: Path, executable: Path) -> None:
        super().__init__(row, folder, executable, target="cuda")
        if weights := row.weights():
            np.savez(folder / "weights.npz", **weights)

    def tune(self, seconds: float) -> dict[str, Any]:
        """Later calls use the schedule that it finds. Returns the figures of `texc tune`."""
        flags = ["--json", f"--seconds={seconds}"]
        tuning: dict[str, Any] = json.loads(self._call("tune", flags, dynamic=False))
        with self.source.open("a") as file:
            file.write(tuning["schedule"])
        return tuning
