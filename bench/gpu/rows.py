"""The rows that a GPU runs, the most telling first, since time may run out."""

from dataclasses import replace

from row import Row
from rows import FIXED_ROWS, MAIN_GROUPS, row

LARGE_MATMUL = row("contraction", "matmul", n=4096, l=4096, m=4096)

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


def gpu_rows() -> list[Row]:
    main = [row for row in FIXED_ROWS if row.group in MAIN_GROUPS]
    others = [row for row in FIXED_ROWS if row.group not in MAIN_GROUPS]
    return [LARGE_MATMUL, replace(LARGE_MATMUL, dtype="float16"), *main, *BEYOND_THE_CACHE, *others]


def shrunk(rows: list[Row]) -> list[Row]:
    """The same programs at small odd sizes, each once."""
    small = {}
    for large in rows:
        sizes = {name: min(size, 5 + 2 * i) for i, (name, size) in enumerate(large.sizes.items())}
        attributes = {name: sizes.get(name, value) for name, value in large.attributes.items()}
        each = replace(large, sizes=sizes, attributes=attributes)
        small[each.name] = each
    return list(small.values())
