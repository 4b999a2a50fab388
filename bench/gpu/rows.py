"""The rows that a GPU runs, the most telling first, since time may run out."""

from dataclasses import replace
from pathlib import Path

from row import Row
from rows import FIXED_ROWS, MAIN_GROUPS, row

from gpu.encoder import EncoderRow
from gpu.gpu_row import GpuRow


def on_gpu(each: Row) -> GpuRow:
    return GpuRow(**vars(each))


def matmul(dtype: str) -> GpuRow:
    sizes = {"n": 4096, "l": 4096, "m": 4096}
    return GpuRow("contraction", "matmul", sizes, dtype=dtype, small={"n": 72, "l": 80, "m": 88})


def attention(workload: str, dtype: str, heads: int, d: int) -> GpuRow:
    source = (Path(__file__).with_name("workloads") / f"{workload}.te").read_text()
    sizes, small = {"heads": heads, "n": 4096, "d": d}, {"heads": 2, "n": 136, "d": d}
    return GpuRow("fused", workload, sizes, source=source, dtype=dtype, small=small)


ATTENTION = [
    attention(workload, dtype, heads, d)
    for workload in ("attention", "causal_attention")
    for dtype, heads, d in (("float16", 32, 64), ("bfloat16", 16, 128))
]
LONG_SCAN = GpuRow("memory", "long_cumsum", {"n": 1 << 26}, small={"n": 20_011})
MODEL = EncoderRow(
    "general",
    "encoder",
    {"batch": 8, "n": 512},
    {"layers": 4, "heads": 12, "width": 768},
    dtype="float16",
    small={"batch": 2, "n": 24, "layers": 2, "heads": 2, "width": 64},
)
TUNED = [
    replace(each, tuned=True) for each in (matmul("bfloat16"), matmul("float32"), ATTENTION[0])
]

# At the suite's sizes these take a few microseconds, and stay in a large GPU's cache.
BEYOND_THE_CACHE = [
    row("fused", "softmax", n=16384, m=2048),
    row("fused", "layer_norm", n=32768, m=1024),
    row("fused", "swiglu", n=1 << 25),
    row("memory", "tensor_add", n=1 << 25),
    row("memory", "row_sum", n=8192, m=8192),
    row("memory", "column_sum", n=8192, m=8192),
    row("memory", "total_sum", n=8192, m=8192),
    row("memory", "first_max", n=8192, m=8192),
    row("memory", "transpose", n=6000, m=6000),
]


def gpu_rows() -> list[GpuRow]:
    first = [*map(matmul, ("float32", "float16", "bfloat16")), *ATTENTION, LONG_SCAN, MODEL]
    main = [row for row in FIXED_ROWS if row.group in MAIN_GROUPS]
    others = [row for row in FIXED_ROWS if row.group not in MAIN_GROUPS]
    return [*first, *map(on_gpu, main + BEYOND_THE_CACHE), *TUNED, *map(on_gpu, others)]


def shrunk(rows: list[GpuRow]) -> list[GpuRow]:
    """The same programs at small odd sizes, each once."""
    small = {}
    for large in rows:
        odd = {name: min(size, 5 + 2 * i) for i, (name, size) in enumerate(large.sizes.items())}
        values = large.attributes | odd | large.small
        sizes = {name: values[name] for name in large.sizes}
        attributes = {name: values[name] for name in large.attributes}
        each = replace(large, sizes=sizes, attributes=attributes)
        small[each.name] = each
    return list(small.values())
