"""ONNX models that are called by name."""

import random
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from . import _arrays
from ._core import Error
from ._kernels import BuildOptions, Kernel, build
from ._programs import Program, load_onnx

__all__ = ["Model"]

_SEED = "random_seed"
_MOST_VERSIONS = 8


@dataclass(frozen=True)
class _Version:
    """A kernel, and the calls that it serves."""

    kernel: Kernel
    constants: dict[str, np.ndarray]
    """The inputs that are compiled in."""
    dynamic: bool
    shapes: dict[str, tuple[int | None, ...]]
    """Those of the inputs, with None for each extent that may differ."""

    def serves(self, inputs: Mapping[str, Any]) -> bool:
        passed = {parameter.name for parameter in self.kernel.inputs}
        return (
            inputs.keys() - passed - {_SEED} == self.constants.keys()
            and all(np.array_equal(inputs[name], each) for name, each in self.constants.items())
            and self.shapes == _shapes_of(inputs, self.dynamic)
        )

    def arguments(self, inputs: Mapping[str, Any]) -> list[Any]:
        given = {_SEED: random.getrandbits(63), **inputs}
        if missing := [each.name for each in self.kernel.inputs if each.name not in given]:
            raise Error(f"the model needs the inputs {missing}, but is given {list(inputs)}")
        return [given[each.name] for each in self.kernel.inputs]

    def is_sure_of_shapes(self, arguments: Sequence[Any]) -> bool:
        """Whether they meet all that the kernel requires of its sizes, whatever the data is."""
        try:
            self.kernel._code.output_shapes_for([list(np.shape(each)) for each in arguments], None)
        except Error:
            return False
        return True

    def __call__(self, arguments: Sequence[Any]) -> dict[str, Any]:
        results = self.kernel(*arguments)
        names = [each.name for each in self.kernel.outputs]
        return dict(zip(names, results if len(names) > 1 else [results], strict=True))


def _shapes_of(inputs: Mapping[str, Any], dynamic: bool) -> dict[str, tuple[int | None, ...]]:
    return {
        name: tuple(None if dynamic and extent != 1 else extent for extent in np.shape(value))
        for name, value in inputs.items()
        if name != _SEED
    }


def _sizes_of_one(program: Program, inputs: Mapping[str, Any]) -> dict[str, int]:
    """A single item or token needs quite other loops than many do."""
    return {
        str(size): 1
        for tensor in program.inputs
        for size, extent in zip(tensor.shape, np.shape(inputs.get(tensor.name)), strict=False)
        if extent == 1 and not isinstance(size, int)
    }


class Model:
    """An ONNX model, from a path, bytes or a `ModelProto`. `model({"x": x})` gives outputs by name.

    The first call compiles it, with its sizes symbolic but for those that are 1. It is compiled
    again when others are, for each value of an input that decides a shape, and for each shape if
    the sizes cannot stay symbolic or `dynamic` is false. The latest eight kernels are kept.
    """

    def __init__(
        self, model: Any, *, dynamic: bool = True, **options: Unpack[BuildOptions]
    ) -> None:
        self._model = model
        self._dynamic = dynamic
        self._options: BuildOptions = {"savable": False, **options}
        self._versions: list[_Version] = []
        self._compiling = threading.Lock()

    def __call__(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """A model that draws random numbers gets a new seed, unless `random_seed` gives one."""
        if not isinstance(inputs, Mapping):
            raise Error(f"a model takes a dict of inputs by name, not {type(inputs).__name__}")
        with self._compiling:
            version = next((each for each in self._versions if each.serves(inputs)), None)
            version = version or self._compile(inputs, self._dynamic)
        arguments = version.arguments(inputs)
        try:
            return version(arguments)
        except Error:
            # Symbolic sizes may rule out shapes that the model allows, as those that change a rank.
            if not version.dynamic or version.is_sure_of_shapes(arguments):
                raise
        with self._compiling:
            version = self._compile(inputs, dynamic=False)
        return version(version.arguments(inputs))

    def _compile(self, inputs: Mapping[str, Any], dynamic: bool) -> _Version:
        arrays = {name: value for name, value in inputs.items() if _arrays.is_array(value)}
        try:
            program = load_onnx(self._model, arrays, dynamic=dynamic)
        except Error:
            if not dynamic:
                raise
            return self._compile(inputs, dynamic=False)
        passed = {tensor.name for tensor in program.inputs} | {_SEED}
        if unused := inputs.keys() - arrays.keys() - passed:
            raise Error(f"{sorted(unused)} must be arrays, and among the model's inputs")
        constants = {name: np.array(value) for name, value in arrays.items() if name not in passed}
        options: BuildOptions = {"sizes": _sizes_of_one(program, inputs), **self._options}
        version = _Version(
            build(*program, **options), constants, dynamic, _shapes_of(inputs, dynamic)
        )
        self._versions = [version, *self._versions[: _MOST_VERSIONS - 1]]
        return version
