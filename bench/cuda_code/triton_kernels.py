"""A matrix product and attention in Triton, compiled for an architecture that need not be here."""

from dataclasses import dataclass
from typing import Any

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

# By NumPy's name. Products of float32 run as TF32.
TRITON_TYPES = {
    "float16": "fp16",
    "bfloat16": "bf16",
    "float32": "fp32",
    "int8": "i8",
    "int32": "i32",
}


@dataclass(frozen=True)
class Tile:
    """The work of a block. In attention, the three sizes count queries, keys and features."""

    rows: int
    columns: int
    depth: int
    warps: int = 4
    stages: int = 3

    def __str__(self) -> str:
        return f"{self.rows}x{self.columns}x{self.depth}, {self.warps} warps, {self.stages} stages"


@triton.jit
def matmul_kernel(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    n: tl.constexpr,
    m: tl.constexpr,
    depth: tl.constexpr,
    transpose_a: tl.constexpr,
    transpose_b: tl.constexpr,
    tile_rows: tl.constexpr,
    tile_columns: tl.constexpr,
    tile_depth: tl.constexpr,
) -> None:
    """The tiles must divide `n` and `m`, but need not divide `depth`."""
    i = (tl.program_id(0) * tile_rows + tl.arange(0, tile_rows))[:, None]
    j = (tl.program_id(1) * tile_columns + tl.arange(0, tile_columns))[None, :]
    k = tl.arange(0, tile_depth)
    a += i + k[None, :] * n if transpose_a else i * depth + k[None, :]
    b += k[:, None] + j * depth if transpose_b else k[:, None] * m + j
    total = tl.zeros((tile_rows, tile_columns), c.dtype.element_ty)
    for start in range(0, depth, tile_depth):
        if depth % tile_depth == 0:
            x, y = tl.load(a), tl.load(b)
        else:
            inside = k < depth - start
            x, y = tl.load(a, inside[None, :], 0), tl.load(b, inside[:, None], 0)
        total = tl.dot(x, y, total, out_dtype=total.dtype)
        a += tile_depth * n if transpose_a else tile_depth
        b += tile_depth if transpose_b else tile_depth * m
    tl.store(c + i * m + j, total)


@triton.jit
def attention_kernel(
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    out: tl.tensor,
    n: tl.constexpr,
    causal: tl.constexpr,
    queries: tl.constexpr,
    keys: tl.constexpr,
    d: tl.constexpr,
) -> None:
    """One pass over the keys, with a running maximum. The tiles must divide `n`."""
    first = tl.program_id(0) * queries
    i = first + tl.arange(0, queries)[:, None]
    row = tl.program_id(1) * n * d + tl.arange(0, d)[None, :]
    x = tl.load(q + row + i * d)
    scale: tl.constexpr = 1.4426950408889634 / d**0.5  # With log2(e), for exp2.
    peak = tl.full((queries, 1), float("-inf"), tl.float32)
    total = tl.zeros((queries, 1), tl.float32)
    result = tl.zeros((queries, d), tl.float32)
    for start in range(0, first + queries if causal else n, keys):
        j = start + tl.arange(0, keys)
        scores = tl.dot(x, tl.load(k + row + j[:, None] * d).T) * scale
        if causal:
            scores = tl.where(j[None, :] <= i, scores, float("-inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1, keep_dims=True))
        shares, fade = tl.exp2(scores - new_peak), tl.exp2(peak - new_peak)
        total = total * fade + tl.sum(shares, 1, keep_dims=True)
        result = tl.dot(shares.to(x.dtype), tl.load(v + row + j[:, None] * d), result * fade)
        peak = new_peak
    tl.store(out + row + i * d, (result / total).to(x.dtype))


def compile_kernel(
    kernel: Any, dtypes: list[str], constants: list[int], tile: Tile, architecture: int
) -> Any:
    """The kernel takes aligned arrays of `dtypes`, then `constants`, and then the tile's sizes."""
    values = [*constants, tile.rows, tile.columns, tile.depth]
    kinds = [f"*{TRITON_TYPES[dtype]}" for dtype in dtypes] + ["constexpr"] * len(values)
    source = ASTSource(
        kernel,
        dict(zip(kernel.arg_names, kinds, strict=True)),
        dict(zip(kernel.arg_names[len(dtypes) :], values, strict=True)),
        {(index,): [["tt.divisibility", 16]] for index in range(len(dtypes))},
    )
    options = {"num_warps": tile.warps, "num_stages": tile.stages, "enable_fp_fusion": True}
    return triton.compile(source, GPUTarget("cuda", architecture, 32), options)


def sum_type(dtype: str) -> str:
    return "int32" if dtype == "int8" else "float32"


def matmul(
    dtype: str, shape: tuple[int, int, int], layouts: str, tile: Tile, architecture: int
) -> Any:
    """`shape` is rows, columns and depth. `layouts` has a t for each operand that is transposed."""
    constants = [*shape, *(layout == "t" for layout in layouts)]
    dtypes = [dtype, dtype, sum_type(dtype)]
    return compile_kernel(matmul_kernel, dtypes, constants, tile, architecture)


def attention(dtype: str, n: int, causal: bool, tile: Tile, architecture: int) -> Any:
    return compile_kernel(attention_kernel, [dtype] * 4, [n, causal], tile, architecture)
