"""Programs from and to text, files and ONNX models."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from . import _arrays, _core
from ._core import Expr, Schedule, Tensor
from ._lists import as_tensors

__all__ = [
    "Program",
    "load_onnx",
    "load_program",
    "parse_program",
    "parse_schedule",
    "save_onnx",
    "serialize_onnx",
]

Sizes = Mapping[str, int] | Mapping[Expr, int]


@dataclass(frozen=True)
class Program:
    """What a file defines. `build(*program)` compiles it."""

    inputs: list[Tensor]
    """The placeholders, in the order of a call."""
    outputs: list[Tensor]
    """The results, likewise."""
    schedule: Schedule | None = None
    """Its own, if it has one."""

    def __iter__(self) -> Iterator[Any]:
        """The arguments of `build`, whatever other fields a program gains."""
        return iter((self.inputs, self.outputs, self.schedule))


def parse_program(text: str, filename: str = "<text>") -> Program:
    """The program that `text` defines in the `.te` language."""
    return Program(*_core._parse_program(text, filename))


def parse_schedule(text: str, filename: str = "<schedule>") -> Schedule:
    """The schedule in a `schedule { ... }` block, such as `texc tune` prints."""
    return _core._parse_schedule(text, filename)


def as_schedule(schedule: Schedule | str | None) -> Schedule | None:
    return parse_schedule(schedule) if isinstance(schedule, str) else schedule


def load_program(path: str | os.PathLike[str]) -> Program:
    """The program in a `.te` or `.onnx` file."""
    return Program(*_core._load_program(os.fspath(path)))


def load_onnx(
    model: Any,
    arguments: Mapping[str, Any] | None = None,
    *,
    sizes: Sizes | None = None,
    dynamic: bool = False,
) -> Program:
    """The program in a path, bytes or a `ModelProto`.

    `arguments` holds arrays by input name. Their shapes and `sizes` fix symbolic sizes, unless
    `dynamic`. An input whose value decides a shape becomes a constant with its array's value.
    """
    if hasattr(model, "SerializeToString"):
        model = model.SerializeToString()
    borrowed = {name: _arrays.borrowed(array) for name, array in (arguments or {}).items()}
    return Program(*_core._load_onnx(os.fspath(model), borrowed, sizes or {}, dynamic))


def save_onnx(path: str | os.PathLike[str], program: Program, sizes: Sizes | None = None) -> None:
    """Writes a program as a model. Sizes stay symbolic unless `sizes` binds them."""
    _core._save_onnx(os.fspath(path), *_tensors_of(program), sizes)


def serialize_onnx(program: Program, sizes: Sizes | None = None) -> bytes:
    """The bytes that `save_onnx` would write."""
    return _core._serialize_onnx(*_tensors_of(program), sizes)


def _tensors_of(program: Program) -> tuple[list[Tensor], list[Tensor]]:
    if not isinstance(program, Program):
        raise _core.Error(f"expected a Program(inputs, outputs), but got {type(program).__name__}")
    return as_tensors(program.inputs, "inputs"), as_tensors(program.outputs, "outputs")
