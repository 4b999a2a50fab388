"""The rows of the suite."""

from dataclasses import replace

from row import Row
from shapes import random_shapes

MAIN_GROUPS = ("contraction", "fused", "memory")
USERS_GROUPS = ("masked", "small", "irregular", "dense", "detection")
GROUPS = (
    *MAIN_GROUPS,
    "scatter",
    "gradient",
    "narrow",
    "general",
    *USERS_GROUPS,
    "recurrence",
    "shapes",
)


def row(group: str, workload: str, **sizes: int) -> Row:
    return Row(group, workload, sizes)


def segment_sum(d: int, data: str = "") -> Row:
    sizes = {"n": 200_000, "d": d, "segments": 10_000}
    return Row("scatter", "segment_sum", sizes, {"segments": 10_000}, {"ids": "segments"}, data)


def scatter_add(d: int, data: str = "") -> Row:
    sizes = {"rows": 4096, "n": 32_768, "d": d}
    return Row("scatter", "scatter_add", sizes, {}, {"index": "rows"}, data)


FIXED_ROWS = [
    replace(row("contraction", "matmul", n=1024, l=1024, m=1024), against_peak=True),
    row("contraction", "matmul", n=128, l=768, m=3072),
    row("contraction", "matmul", n=64, l=64, m=64),
    replace(row("contraction", "matmul", n=1000, l=997, m=1003), dynamic=True),
    row("contraction", "matvec", n=4096, l=4096),
    row("contraction", "batch_matmul_nt", batch=12, n=128, m=128, l=64),
    row("fused", "dense_gelu", n=128, l=768, m=3072),
    row("fused", "conv3x3_relu", batch=1, cin=64, cout=64, h=56, w=56),
    row("fused", "conv3x3_relu", batch=1, cin=256, cout=256, h=14, w=14),
    row("fused", "depthwise3x3", batch=1, channels=144, h=56, w=56),
    row("fused", "softmax", n=1024, m=1024),
    row("fused", "layer_norm", n=1024, m=768),
    row("fused", "attention", heads=12, n=512, d=64),
    row("fused", "swiglu", n=1 << 20),
    row("memory", "tensor_add", n=1 << 20),
    row("memory", "row_sum", n=2048, m=2048),
    row("memory", "column_sum", n=2048, m=2048),
    row("memory", "total_sum", n=2048, m=2048),
    row("memory", "first_max", n=2048, m=2048),
    row("memory", "transpose", n=2000, m=2000),
    segment_sum(d=32),
    scatter_add(d=64),
    segment_sum(d=32, data="skewed"),
    segment_sum(d=32, data="equal"),
    segment_sum(d=1),
    scatter_add(d=64, data="skewed"),
    scatter_add(d=64, data="equal"),
    scatter_add(d=1),
    row("gradient", "dense_gelu_gradient", n=128, l=768, m=3072),
    replace(
        row("gradient", "conv3x3_relu_gradient", batch=1, cin=64, cout=64, h=56, w=56), data="exact"
    ),
    row("gradient", "layer_norm_gradient", n=1024, m=768),
    row("gradient", "softmax_gradient", n=1024, m=1024),
    replace(row("narrow", "matvec", n=4096, l=4096), dtype="float16"),
    row("general", "min_plus", n=512, l=512, m=512),
    row("general", "pairwise_distance", n=1024, m=1024, d=32),
    row("general", "gaussian_sum", n=2048, m=2048, d=3),
    row("general", "rms_norm", n=512, m=4096),
    row("general", "batch_norm", batch=16, channels=64, h=28, w=28),
    row("general", "log_sum_exp", n=2048, m=1000),
    row("general", "blur", h=1080, w=1920),
    row("general", "max_pool", batch=2, channels=64, h=56, w=56),
    row("general", "grouped_conv1d", batch=4, groups=8, n=1000),
    replace(
        row("general", "embedding_bag", rows=50_000, d=64, n=2048, bag=32),
        index_limits={"ids": "rows"},
    ),
]


def roi_align(workload: str) -> Row:
    sizes = {"batch": 2, "channels": 256, "h": 50, "w": 68, "boxes": 128}
    ranges = {"corner": (-10.0, 140.0), "extent": (4.0, 114.0)}
    return Row("detection", workload, sizes, {}, {"image": "batch"}, dynamic=True, ranges=ranges)


def deformable_attention(workload: str) -> Row:
    sizes = {"queries": 900, "heads": 8, "d": 32, "points": 4}
    return Row("detection", workload, sizes, ranges={"place": (-0.05, 1.05)})


# Kernels as users write them, which need more than tiles to be fast.
USERS_ROWS = [
    row("masked", "causal_attention", heads=12, n=1024, d=64),
    row("masked", "window_attention", heads=8, n=2048, d=64),
    row("masked", "upsampling_conv", batch=1, cin=128, cout=64, h=32, w=32),
    row("masked", "gram", n=1024, l=1024),
    row("small", "blur_bytes", h=1080, w=1920),
    replace(row("small", "small_matmuls", batch=50_000, n=4, l=4, m=4), dynamic=True),
    replace(row("small", "short_rows", n=500_000, m=3), dynamic=True),
    replace(
        row("irregular", "csr_matvec", rows=200_000, columns=200_000, entries=2_000_000),
        index_limits={"start": "entries", "column": "columns"},
    ),
    row("irregular", "long_cumsum", n=1 << 22),
    row("dense", "complex_matmul", n=512, l=512, m=512),
    replace(
        row("dense", "linear_cross_entropy", n=256, d=256, words=32_000),
        index_limits={"label": "words"},
    ),
    row("dense", "decode_attention", groups=8, n=2048, d=64),
    *map(roi_align, ("roi_align", "roi_align_gradient")),
    *map(deformable_attention, ("deformable_attention", "deformable_attention_gradient")),
]


def selective_scan(workload: str, n: int) -> Row:
    ranges = {"step": (0.001, 0.1), "A": (-16.0, -1.0)}
    return Row("recurrence", workload, {"n": n, "d": 256, "s": 16}, ranges=ranges)


def recurrent_layer(workload: str) -> Row:
    """Weights as PyTorch starts them. Larger ones would make the layer chaotic."""
    sizes = {"n": 100, "batch": 32, "d": 128, "hidden": 128}
    return Row(
        "recurrence", workload, sizes, ranges=dict.fromkeys(("W", "R", "bias"), (-0.09, 0.09))
    )


RECURRENCE_ROWS = [
    selective_scan("selective_scan", n=2048),
    selective_scan("selective_scan_gradient", n=1024),
    row("recurrence", "biquad", channels=32, n=48_000),
    *map(recurrent_layer, ("gru", "gru_gradient", "lstm", "lstm_gradient")),
    row("recurrence", "viterbi", n=2000, states=64),
    row("recurrence", "time_warping", pairs=64, n=256, m=256),
    Row(
        "recurrence",
        "ctc",
        {"n": 200, "batch": 32, "letters": 31, "l": 40},
        {},
        {"label": "letters"},
    ),
    Row("recurrence", "oscillators", {"m": 4096, "n": 1000}, {"n": 1000}),
    row("recurrence", "nearest_neighbours", n=4096, m=4096, d=3),
    row("recurrence", "top_k", batch=16, words=50_000),
]


def all_rows(seed: int) -> list[Row]:
    return FIXED_ROWS + USERS_ROWS + RECURRENCE_ROWS + random_shapes(seed)
