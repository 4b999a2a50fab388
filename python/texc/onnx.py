"""ONNX models, in and out."""

import os
from collections.abc import Mapping
from typing import Any

from . import _arrays, _core
from ._definitions import as_tensors
from ._kernels import Program, Sizes, Tensors

__all__ = ["load", "save", "serialize"]


def load(
    model: Any,
    arrays: Mapping[str, Any] | None = None,
    *,
    sizes: Sizes | None = None,
    dynamic: bool = False,
) -> Program:
    """The program in a path, bytes or a `ModelProto`, for `texc.build(*program)`.

    The shapes of `arrays`, which are by the input's name, and `sizes` fix symbolic sizes, unless
    `dynamic`. An input whose value decides a shape becomes a constant with its array's value.
    """
    if hasattr(model, "SerializeToString"):
        model = model.SerializeToString()
    borrowed = {name: _arrays.borrowed(array) for name, array in (arrays or {}).items()}
    return Program(*_core._load_onnx(os.fspath(model), borrowed, sizes or {}, dynamic))


def save(
    path: str | os.PathLike[str], inputs: Tensors, outputs: Tensors, sizes: Sizes | None = None
) -> None:
    """Writes a program as a model. Sizes stay symbolic unless `sizes` binds them."""
    tensors = as_tensors(inputs, "inputs"), as_tensors(outputs, "outputs")
    _core._save_onnx(os.fspath(path), *tensors, sizes)


def serialize(inputs: Tensors, outputs: Tensors, sizes: Sizes | None = None) -> bytes:
    """The bytes that `save` would write."""
    tensors = as_tensors(inputs, "inputs"), as_tensors(outputs, "outputs")
    return _core._serialize_onnx(*tensors, sizes)
