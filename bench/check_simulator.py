"""Runs Triton's matrix products and attention on texc's simulator, and compares them with NumPy.

texc and its simulator could share a misreading of the fragments' layouts. Triton's code is known to
be right on GPUs, so it gives wrong results on a simulator that differs from them.
"""

import argparse
import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from cuda_code import triton_kernels
from cuda_code.simulator import Simulator, SimulatorError
from cuda_code.triton_kernels import Tile
from row import Array

SIMULATOR = Path(__file__).parent.parent / "build/sim/libcuda.so.1"
# Triton uses no tensor cores before it, and `wgmma` on sm_90.
ARCHITECTURE = 80
LAYOUTS = ("nn", "nt", "tn", "tt")
# Several blocks, and a last step of the sum that is partly filled with zeros.
ROWS, COLUMNS, DEPTH = 256, 128, 304
TILES = (Tile(32, 32, 32, 1, 1), Tile(64, 64, 64, 4, 2), Tile(128, 128, 32, 4, 4))
INSTRUCTIONS = re.compile(r"\b(?:mma|ldmatrix)\.sync[\w.:]+|\bcp\.async\.c[ag]\b")


@dataclass(frozen=True)
class Product:
    dtype: str
    layouts: str
    tile: Tile

    def __str__(self) -> str:
        return f"matmul {self.dtype} {self.layouts} {self.tile}"

    def check(self, simulator: Simulator, random: np.random.Generator) -> tuple[Any, bool]:
        """Every type holds these whole numbers and their sums, so the result must be exact."""
        a, b = (random.integers(-128, 128, shape) for shape in ((ROWS, DEPTH), (DEPTH, COLUMNS)))
        stored = [x.T if way == "t" else x for x, way in zip((a, b), self.layouts, strict=True)]
        shape = (ROWS, COLUMNS, DEPTH)
        kernel = triton_kernels.matmul(self.dtype, shape, self.layouts, self.tile, ARCHITECTURE)
        result = np.empty((ROWS, COLUMNS), triton_kernels.sum_type(self.dtype))
        grid = (ROWS // self.tile.rows, COLUMNS // self.tile.columns)
        simulator.run(kernel, grid, [x.astype(self.dtype) for x in stored], result)
        return kernel, np.array_equal(result, a @ b)


@dataclass(frozen=True)
class Attention:
    """Its scores go from one product's accumulators to the next one's input, in registers."""

    dtype: str
    causal: bool
    tile: Tile

    def __str__(self) -> str:
        return f"{'causal ' if self.causal else ''}attention {self.dtype} {self.tile}"

    def check(self, simulator: Simulator, random: np.random.Generator) -> tuple[Any, bool]:
        heads, n = 2, 256
        inputs = list(random.standard_normal((3, heads, n, self.tile.depth)).astype(self.dtype))
        kernel = triton_kernels.attention(self.dtype, n, self.causal, self.tile, ARCHITECTURE)
        result = np.empty_like(inputs[0])
        simulator.run(kernel, (n // self.tile.rows, heads), inputs, result)
        expected = self._reference(*(x.astype(np.float64) for x in inputs))
        allowed = 2 * float(ml_dtypes.finfo(self.dtype).eps) * np.abs(expected).max()
        return kernel, bool(np.abs(result.astype(np.float64) - expected).max() <= allowed)

    def _reference(self, q: Array, k: Array, v: Array) -> Array:
        shares = np.exp(q @ k.mT / np.sqrt(q.shape[-1]))
        shares = np.tril(shares) if self.causal else shares
        return shares @ v / shares.sum(-1, keepdims=True)


def all_cases() -> Iterator[Product | Attention]:
    dtypes = ("float16", "bfloat16", "int8", "float32")
    yield from (Product(*case) for case in product(dtypes, LAYOUTS, TILES))
    for dtype, causal in product(("float16", "bfloat16"), (False, True)):
        yield Attention(dtype, causal, Tile(128, 64, 64))


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev check-simulator", description=__doc__)
    add = parser.add_argument
    add("--only", type=re.compile, default="", metavar="PATTERN", help="the cases with such a name")
    add("--library", type=Path, default=SIMULATOR, help="the simulator")
    options = parser.parse_args()
    cases = [case for case in all_cases() if options.only.search(str(case))]
    if not cases:
        parser.error(f"no case has '{options.only.pattern}' in its name")

    simulator = Simulator(options.library.resolve())
    checked: Counter[str] = Counter()
    right = 0
    for case in cases:
        try:
            kernel, agrees = case.check(simulator, np.random.default_rng(0))
        except SimulatorError as error:
            print(f"{case}: FAULT: {error}", flush=True)
            continue
        print(f"{case}: {'agrees' if agrees else 'WRONG'}", flush=True)
        if agrees:
            right += 1
            checked.update(set(INSTRUCTIONS.findall(kernel.asm["ptx"])))
    print(f"\n{right} of {len(cases)} kernels agree with NumPy. So many of those have:")
    for instruction, count in sorted(checked.items()):
        print(f"{count:4} {instruction}")
    return 0 if right == len(cases) else 1


if __name__ == "__main__":
    sys.exit(main())
