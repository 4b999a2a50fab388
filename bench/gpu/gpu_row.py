"""A row of the speed suite, with what a GPU adds: bfloat16, tuning and constant weights."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import torch
from peers import Call, Task, pytorch
from row import Array, Row
from worker import TOLERANCE

# NumPy has no bfloat16, and texc's files hold it as two opaque bytes.
BFLOAT16 = np.dtype("V2")
# Of the largest magnitude, where one rounding of float16 is 5e-4, and one of bfloat16 4e-3.
TOLERANCES = {"float32": TOLERANCE, "float16": 4e-3, "bfloat16": 2e-2}


def widened(array: Array) -> Array:
    """bfloat16 becomes float32, of which it is the upper half."""
    if array.dtype != BFLOAT16:
        return array
    return (array.view(np.uint16).astype(np.uint32) << 16).view(np.float32)


def as_bfloat16(array: Array) -> Array:
    return torch.from_numpy(array).bfloat16().view(torch.int16).numpy().view(BFLOAT16)


@dataclass(frozen=True)
class GpuRow(Row):
    """`dtype` takes the place of float16 in a `source`, whose float32 stays."""

    tuned: bool = False  # It runs under the schedule that `texc tune` finds.
    # Sizes and attributes for a rehearsal, where tiny ones would not reach the same code.
    small: dict[str, int] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return super().name + (" tuned" if self.tuned else "")

    @property
    def program(self) -> str:
        return self.source.replace("float16", self.dtype) if self.source else super().program

    @property
    def tolerance(self) -> float:
        return TOLERANCES[self.dtype]

    def inputs(self) -> dict[str, Array]:
        if self.dtype != "bfloat16":
            return super().inputs()
        halves = replace(self, dtype="float16").inputs()
        return {name: as_bfloat16(array) for name, array in halves.items()}

    def weights(self) -> dict[str, Array]:
        """What the program loads from weights.npz."""
        return {}

    def pytorch_calls(self, inputs: dict[str, Array], device: str) -> list[Call]:
        task = Task(self, {name: widened(array) for name, array in inputs.items()}, [], threads=1)
        if self.dtype != "bfloat16":
            return pytorch.candidates(task, device)
        arguments = [tensor.bfloat16() for tensor in pytorch.arguments_for(task, device)]
        return [partial(spelling, *arguments) for spelling in pytorch.SPELLINGS[self.workload]]
