"""One line of the suite: a program, its sizes and its data."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

WORKLOADS = Path(__file__).parent / "workloads"
# The groups whose programs are elsewhere.
FOLDERS = {
    "recurrence": WORKLOADS.with_name("recurrences"),
    "detection": WORKLOADS.with_name("detection"),
}


@dataclass(frozen=True)
class Row:
    group: str
    workload: str  # Peers know the computation by this name.
    sizes: dict[str, int]
    # What peers need beyond the arrays, such as a stride.
    attributes: dict[str, int] = field(default_factory=dict)
    # For an input of indices, the size that they stay below.
    index_limits: dict[str, str] = field(default_factory=dict)
    # For an input of floats that must not be standard normal, the range that it fills evenly.
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict, kw_only=True)
    data: str = ""  # "skewed" or "equal" indices, or "exact" floats; else uniform and normal.
    dynamic: bool = False
    against_peak: bool = False  # A matmul to compare with the machine's arithmetic limit.
    source: str = ""  # The program, if it is in no file.
    dtype: str = "float32"  # Takes the place of float32 in the program.

    @property
    def name(self) -> str:
        words = [self.workload] + ([] if self.dtype == "float32" else [self.dtype])
        words += [f"{key}={value}" for key, value in (self.sizes | self.attributes).items()]
        words += [self.data] if self.data in ("skewed", "equal") else []
        return " ".join(words + (["dynamic"] if self.dynamic else []))

    @property
    def program(self) -> str:
        folder = FOLDERS.get(self.group, WORKLOADS)
        text = self.source or (folder / f"{self.workload}.te").read_text()
        return text.replace("float32", self.dtype)

    def input_shapes(self) -> dict[str, tuple[int, ...]]:
        declarations = re.findall(r"^placeholder (\w+): \w+(\[.*\])", self.program, re.MULTILINE)
        # Extents are spelled as in Python.
        return {name: tuple(eval(shape, {}, dict(self.sizes))) for name, shape in declarations}

    def inputs(self) -> dict[str, Array]:
        """The same random arrays on every run."""
        random = np.random.default_rng(0)
        dtypes = dict(re.findall(r"^placeholder (\w+): (\w+)", self.program, re.MULTILINE))
        return {
            name: self._values(random, shape, name, np.dtype(dtypes[name]))
            for name, shape in self.input_shapes().items()
        }

    def _values(
        self, random: np.random.Generator, shape: tuple[int, ...], name: str, dtype: np.dtype[Any]
    ) -> Array:
        if name in self.index_limits:
            limit = self.sizes[self.index_limits[name]]
            indices = self._indices(random, shape, limit).astype(dtype)
            if name == "start":  # Where each row of a sparse matrix starts, and the last one ends.
                indices.sort()
                indices[[0, -1]] = 0, limit
            return indices
        if name in self.ranges:
            return random.uniform(*self.ranges[name], shape).astype(dtype)
        if dtype.kind == "u":
            return random.integers(np.iinfo(dtype).max, size=shape, dtype=dtype, endpoint=True)
        if dtype.kind == "c":
            return self._floats(random, (*shape, 2), name).view(dtype)[..., 0]
        return self._floats(random, shape, name)

    def _floats(self, random: np.random.Generator, shape: tuple[int, ...], name: str) -> Array:
        values = random.standard_normal(shape, dtype=np.float32)
        if self.data != "exact":
            return values.astype(self.dtype, copy=False)
        # Sums are exact and never zero, so all contenders fall on one side of a ReLU's kink.
        return np.round(values * np.float32(4)) + np.float32(0.5 if name == "bias" else 0)

    def _indices(self, random: np.random.Generator, shape: tuple[int, ...], limit: int) -> Array:
        if self.data == "equal":
            return np.full(shape, limit // 2, dtype=np.int64)
        if self.data == "skewed":  # Zipf's law, as for words: the commonest index takes a tenth.
            weights = 1 / np.arange(1, limit + 1)
            return random.choice(limit, shape, p=weights / weights.sum())
        return random.integers(limit, size=shape)
