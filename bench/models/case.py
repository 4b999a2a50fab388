"""One row of the table."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

Inputs = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Case:
    name: str
    model: Callable[[], Path]
    inputs: Inputs
    output: str  # The name of the first.
    dynamic: bool = False
    tolerance: float = 1e-4  # Of the largest expected magnitude.
    # The float32 model behind a quantised one. texc must come as near to it as ONNX Runtime does.
    original: Callable[[], Path] | None = None
    # What texc runs in place of the model.
    program: Callable[[], Path] | None = None
    # Whether the products of four-bit weights may round their activations.
    rounds_activations: bool = False
