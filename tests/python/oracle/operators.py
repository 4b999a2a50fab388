"""The operators of the library, each with its reference."""

import operator

import numpy as np
import torch
import torch.nn.functional as nn

from texc import ops

from . import images, models, sequences
from .comparison import Case
from .data import Bools, Complexes, Floats, Given, Integers, near_one, nonzero, positive
from .functions import (
    ANY,
    BOOL,
    COLUMNS,
    DIVISOR,
    ELEMENTWISE,
    FACTORS,
    MODERATE,
    ROWS,
    SHAPE,
    SPECIAL,
    SUMMANDS,
    WHOLE,
    cases_for,
)

OPERATORS = {}


def add(name, inputs, reference, attributes=None, **more):
    def define(*tensors):
        return getattr(ops, name)(*tensors, **attributes or {})

    OPERATORS.setdefault(name, []).append(Case(inputs, define, reference, **more))


for name, inputs, reference, attributes, more in sequences.CASES + images.CASES + models.CASES:
    add(name, inputs, reference, attributes, **more)

# Creation and elementwise operators

add("full", [], lambda: np.full(SHAPE, 0.1), {"shape": SHAPE, "value": 0.1})
add("range", [], lambda: np.arange(7, -299993, -3), {"length": 100000, "start": 7, "step": -3})

RENAMED = {"floordiv": "floor_divide", "floormod": "mod", "select": "where"}
for function, rows in ELEMENTWISE.items():
    if (name := RENAMED.get(function, function)) in dir(ops):
        OPERATORS[name] = cases_for(rows, getattr(ops, name))

add("bitcast", [WHOLE], lambda x: x.view(torch.uint64), {"dtype": "uint64"})

HALF_RANGE = Floats(SHAPE, decades=18)
ROW = Floats((COLUMNS,), nonzero, 9)
COLUMN = Floats((ROWS, 1), nonzero, 9)
SMALL = Integers(SHAPE, -99, -1)
for name, reference in [
    ("add", operator.add),
    ("tensor_add", operator.add),
    ("subtract", operator.sub),
    ("multiply", operator.mul),
]:
    add(name, [HALF_RANGE, ROW], reference)
    add(name, [WHOLE, WHOLE], reference)
add("multiply", [Complexes(SHAPE), Complexes(SHAPE)], operator.mul)
for divisor in Floats(SHAPE, nonzero, 16), ROW, COLUMN:
    add("divide", [HALF_RANGE, divisor], operator.truediv)
add("divide", [Complexes(SHAPE), Complexes(SHAPE, nonzero)], operator.truediv)
for inputs in [MODERATE, DIVISOR], [WHOLE, SMALL]:
    add("truncate_divide", inputs, lambda a, b: torch.div(a, b, rounding_mode="trunc"))
add("fmod", [WHOLE, SMALL], torch.fmod)
add("integer_pow", [WHOLE, Integers(SHAPE, 0, 70)], torch.pow)
for name, reference in [
    ("equal", operator.eq),
    ("not_equal", operator.ne),
    ("less", operator.lt),
    ("less_equal", operator.le),
    ("greater", operator.gt),
    ("greater_equal", operator.ge),
]:
    add(name, [SPECIAL, SPECIAL], reference)
for word in "and", "or", "xor":
    add(f"logical_{word}", [BOOL, BOOL], getattr(torch, f"logical_{word}"))
    add(f"bitwise_{word}", [WHOLE, WHOLE], getattr(torch, f"bitwise_{word}"))
add("logical_not", [BOOL], torch.logical_not)
add("bitwise_not", [WHOLE], torch.bitwise_not)
add("shift_left", [WHOLE, Integers(SHAPE, 0, 64)], operator.lshift)
add("shift_right", [WHOLE, Integers(SHAPE, 0, 64)], operator.rshift)
add("identity", [SPECIAL], torch.clone)
add("negative", [SPECIAL], operator.neg)
add("reciprocal", [Floats(SHAPE, nonzero, 30)], torch.reciprocal)
add("cast", [WHOLE], lambda x: x.to(torch.uint8), {"dtype": "uint8"})
add("clip", [ANY], lambda x: x.clamp(-0.5, 1), {"min": -0.5, "max": 1})
add("clip", [ANY], lambda x: x.clamp(min=0), {"min": 0})

# Activations

KINKED = Floats(SHAPE, lambda x: 3 * x, 30)
add("relu", [SPECIAL], torch.relu)
add("prelu", [HALF_RANGE, ROW], nn.prelu)
add("leaky_relu", [ANY], nn.leaky_relu)
add("elu", [ANY], lambda x: nn.elu(x, 0.5), {"alpha": 0.5})
add("gelu", [ANY], nn.gelu, scale=torch.abs, slope_scale=1)
add(
    "gelu",
    [ANY],
    lambda x: nn.gelu(x, approximate="tanh"),
    {"approximate": "tanh"},
    scale=torch.abs,
    slope_scale=4,
)
add("silu", [ANY], nn.silu, slope_scale=4)
add("softplus", [ANY], lambda x: nn.softplus(x, threshold=50))
add(
    "hard_sigmoid",
    [KINKED],
    lambda x: nn.hardtanh(x / 4 + 0.75, 0, 1),
    {"alpha": 0.25, "beta": 0.75},
)
add("hard_swish", [KINKED], nn.hardswish)

# Reductions and scans


def whole_means(totals, counts):
    """Python's integers do not wrap."""
    return totals // np.maximum(np.asarray(counts), 1).astype(object)


def whole_mean(x):
    return whole_means(x.numpy().astype(object).sum(1), COLUMNS).astype(x.numpy().dtype)


for name, inputs, reference in [
    ("reduce_sum", SUMMANDS, torch.sum),
    ("reduce_prod", FACTORS, torch.prod),
    ("reduce_min", ANY, torch.amin),
    ("reduce_max", ANY, torch.amax),
    ("reduce_any", Bools(SHAPE, 0.003), torch.any),
    ("reduce_all", Bools(SHAPE, 0.997), torch.all),
    ("reduce_mean", SUMMANDS, torch.mean),
    ("reduce_logsumexp", Floats(SHAPE, decades=3), torch.logsumexp),
    ("argmin", ANY, torch.argmin),
    ("argmax", ANY, torch.argmax),
]:
    add(name, [inputs], lambda x, f=reference: f(x, 1), {"axis": 1})
add("reduce_sum", [Floats((300007,))], torch.sum)
add("reduce_mean", [SUMMANDS], lambda x: x.mean(0, True), {"axis": 0, "keepdims": True})
for dtype in "int8", "int32", "int64", "uint64":
    add("reduce_mean", [Integers(SHAPE, dtype=dtype)], whole_mean, {"axis": 1})
add("argmax", [ANY], lambda x: ROWS - 1 - x.flip(0).argmax(0), {"axis": 0, "last": True})
add("cumsum", [SUMMANDS], lambda x: x.flip(0).cumsum(0).flip(0), {"axis": 0, "reverse": True})
add("cumprod", [FACTORS], lambda x: nn.pad(x, (1, -1), value=1).cumprod(1), {"exclusive": True})

# Contractions, convolution and pooling

add("matmul", [Floats((131, 523)), Floats((523, 97))], torch.matmul)
add("matmul", [Floats((3, 1, 37, 67)), Floats((5, 67, 41))], torch.matmul)
add("matmul", [Floats(SHAPE), Floats((COLUMNS,))], torch.matmul)
add("matmul", [Integers((67, 131)), Integers((131, 41))], torch.matmul)
add(
    "gemm",
    [Floats((131, 97)), Floats((67, 131)), Floats((67,))],
    lambda a, b, c: 0.5 * a.T @ b.T + 3 * c,
    {"alpha": 0.5, "beta": 3, "transpose_a": True, "transpose_b": True},
)
add(
    "einsum",
    [Floats((5, 37, 41)), Floats((41, 67)), Floats((5, 67))],
    lambda *x: torch.einsum("bij,jk,bk->ki", *x),
    {"equation": "bij,jk,bk->ki"},
)

IMAGE = Floats((2, 12, 37, 41))
for inputs, attributes in [
    ([Floats((1, 48, 23, 29)), Floats((48, 48, 3, 3)), Floats((48,))], {"padding": 1}),
    ([IMAGE, Floats((10, 6, 3, 2))], {"stride": 2, "dilation": (1, 2), "groups": 2}),
    ([IMAGE, Floats((12, 1, 3, 3))], {"padding": 1, "groups": 12}),
]:
    add("conv", inputs, lambda *x, given=attributes: nn.conv2d(*x, **given), attributes)
UPWARDS = {"stride": 2, "padding": 1, "output_padding": 1}
add(
    "conv_transpose",
    [IMAGE, Floats((12, 5, 3, 3)), Floats((5,))],
    lambda *x: nn.conv_transpose2d(*x, **UPWARDS),
    UPWARDS,
)

WINDOW = {"kernel": 3, "stride": 2, "padding": 1}
add(
    "max_pool",
    [IMAGE],
    # PyTorch's own pool gives all of the gradient to the first of the tied.
    lambda x: nn.pad(x, [1] * 4, value=-np.inf).unfold(2, 3, 2).unfold(3, 3, 2).amax((4, 5)),
    WINDOW,
)
add(
    "max_pool_indices", [IMAGE], lambda x: nn.max_pool2d(x, 3, 2, 1, return_indices=True)[1], WINDOW
)
add(
    "avg_pool",
    [IMAGE],
    lambda x: nn.avg_pool2d(x, 3, 2, 1, ceil_mode=True, count_include_pad=False),
    WINDOW | {"ceil_mode": True},
)
add("global_max_pool", [IMAGE], lambda x: x.amax((2, 3), True))
add("global_avg_pool", [IMAGE], lambda x: x.mean((2, 3), True))
add(
    "global_avg_pool",
    [Integers((1, ROWS, COLUMNS))],
    lambda x: whole_mean(x[0]).reshape(1, ROWS, 1),
)

# Softmax, attention and norms

LOGITS = Floats(SHAPE, decades=2)
for axis in 0, 1:
    add("softmax", [LOGITS], lambda x, d=axis: x.softmax(d), {"axis": axis}, slope_scale=1)
add("log_softmax", [LOGITS], lambda x: x.log_softmax(1), scale=torch.ones_like, slope_scale=1)

HEADS = [Floats((2, 3, 67, 24), decades=0.5)] * 3
VISIBLE = np.random.default_rng(0).random((67, 67)) < np.linspace(-0.2, 1, 67)[:, None]
# Offset data would give scores of 10^4, whose softmax is all rounding.
SCORES = {"kinds": ("ordinary", "spread", "tied"), "slope_scale": 1}
attend = nn.scaled_dot_product_attention
add("attention", HEADS, attend, **SCORES)
add("attention", HEADS, lambda *x: attend(*x, is_causal=True), {"causal": True}, **SCORES)
add("attention", [*HEADS, Given(VISIBLE)], attend, **SCORES)
add(
    "attention",
    [*HEADS, Floats((67, 67), lambda x: np.where(VISIBLE, x, -np.inf), 0.5)],
    attend,
    **SCORES,
)

CHANNELS = Floats((12,))
add(
    "layer_norm",
    [Floats(SHAPE, decades=15), ROW, ROW],
    lambda x, *affine: nn.layer_norm(x, (COLUMNS,), *affine),
)
add("rms_norm", [Floats(SHAPE, decades=15), ROW], lambda x, w: nn.rms_norm(x, (COLUMNS,), w, 1e-5))
add("instance_norm", [IMAGE, CHANNELS, CHANNELS], lambda x, *w: nn.instance_norm(x, None, None, *w))
add("group_norm", [IMAGE, CHANNELS, CHANNELS], lambda x, *w: nn.group_norm(x, 3, *w), {"groups": 3})


def batch_norm(x, *channels):
    """PyTorch's own has no gradient for the moments."""
    scale, bias, mean, variance = (c[:, None, None] for c in channels)
    return (x - mean) / (variance + 1e-5).sqrt() * scale + bias


add("batch_norm", [IMAGE, CHANNELS, CHANNELS, CHANNELS, Floats((12,), positive)], batch_norm)

# Reshaping, slicing and joining

add("reshape", [IMAGE], lambda x: x.reshape(41, -1, 6), {"shape": (41, -1, 6)})
add("flatten", [IMAGE], lambda x: x.reshape(24, -1), {"axis": 2})
add("squeeze", [Floats((ROWS, 1, COLUMNS))], torch.squeeze)
add("unsqueeze", [ANY], lambda x: x[:, None], {"axis": 1})
add("transpose", [IMAGE], lambda x: x.permute(0, 3, 1, 2), {"perm": (0, 3, 1, 2)})
add("broadcast_to", [COLUMN], lambda x: x.expand(2, *SHAPE), {"shape": (2, *SHAPE)})
add("tile", [Floats((67, 131))], lambda x: x.tile(3, 2), {"repeats": (3, 2)})
add(
    "slice",
    [ANY],
    lambda x: x[3:-2:2, 8:].flip(1)[:, ::3],
    {"start": (3, -1), "stop": (-2, 7), "step": (2, -3)},
)
add("split", [ANY], lambda x: x.split([500, 23], 1), {"sizes": (500, 23), "axis": 1})
add("concat", [ANY, COLUMN, ANY], lambda *x: torch.cat(x, 1), {"axis": 1})
for mode, theirs in [
    ("constant", "constant"),
    ("reflect", "reflect"),
    ("edge", "replicate"),
    ("wrap", "circular"),
]:
    attributes = {"before": (2, 5), "after": (0, 3), "mode": mode}
    add("pad", [IMAGE], lambda x, mode=theirs: nn.pad(x, (5, 3, 2, 0), mode), attributes)
add("tril", [ANY], lambda x: x.tril(70), {"diagonal": 70})
add("triu", [ANY], lambda x: x.triu(-9), {"diagonal": -9})

# Gathers, segments and scatters

SEGMENTS = 97
TABLE = Floats((SEGMENTS, 67))
UPDATES = Floats((1031, 67))
UPDATE_FACTORS = Floats((1031, 67), near_one)
# The last segments stay empty.
IDS = Integers((1031,), 0, SEGMENTS - 2)
INDEX = Integers((1031, 67), 0, SEGMENTS - 2)
add("gather", [TABLE, IDS], lambda x, ids: x[ids])
add("gather_elements", [TABLE, INDEX], lambda x, index: x.gather(0, index))
add("gather_nd", [IMAGE, Integers((53, 2), 0, 2)], lambda x, at: x[at[:, 0], at[:, 1]])


def segments(reduce, identity):
    def reference(data, ids):
        start = torch.full((SEGMENTS, 67), identity, dtype=data.dtype)
        index = ids[:, None].expand_as(data)
        return start.scatter_reduce(0, index, data, reduce, include_self=reduce != "mean")

    return reference


def whole_scatter_mean(base, index, updates, with_base=True):
    totals = base.numpy().astype(object) * with_base
    counts = np.full(base.shape, int(with_base))
    places = index.numpy(), np.arange(67)
    np.add.at(totals, places, updates.numpy().astype(object))
    np.add.at(counts, places, 1)
    return whole_means(totals, counts).astype(np.int64)


COUNT = {"num_segments": SEGMENTS}
add("segment_sum", [UPDATES, Given(np.arange(1031) // 11)], segments("sum", 0), COUNT)
add("unsorted_segment_sum", [UPDATES, IDS], segments("sum", 0), COUNT)
add("unsorted_segment_prod", [UPDATE_FACTORS, IDS], segments("prod", 1), COUNT)
add("unsorted_segment_min", [UPDATES, IDS], segments("amin", np.inf), COUNT)
add("unsorted_segment_max", [UPDATES, IDS], segments("amax", -np.inf), COUNT)
add("unsorted_segment_mean", [UPDATES, IDS], segments("mean", 0), COUNT)
add(
    "unsorted_segment_mean",
    [Integers((1031, 67)), IDS],
    lambda x, ids: whole_scatter_mean(torch.zeros(SEGMENTS, 67).long(), ids[:, None], x, False),
    COUNT,
)
add("index_add", [TABLE, IDS, UPDATES], lambda x, *rest: x.index_add(0, *rest))
add("scatter_add", [TABLE, INDEX, UPDATES], lambda x, *rest: x.scatter_add(0, *rest), {"dim": 0})
for reduce, own in [
    ("sum", False),
    ("prod", True),
    ("mean", True),
    ("mean", False),
    ("amax", True),
]:
    add(
        "scatter_reduce",
        [TABLE, INDEX, UPDATE_FACTORS if reduce == "prod" else UPDATES],
        lambda x, *rest, how=reduce, own=own: x.scatter_reduce(0, *rest, how, include_self=own),
        {"dim": 0, "reduce": reduce, "include_self": own},
    )
add(
    "scatter_reduce",
    [Integers((SEGMENTS, 67)), INDEX, Integers((1031, 67))],
    whole_scatter_mean,
    {"dim": 0, "reduce": "mean"},
)
add(
    "scatter_nd",
    [UPDATES, Given(np.arange(SEGMENTS)[:, None] * 500 % 1031), TABLE],
    lambda x, at, rows: x.index_put((at[:, 0],), rows),
)
add(
    "scatter_nd",
    [TABLE, Integers((1031, 1), 0, SEGMENTS), UPDATES],
    lambda x, at, rows: x.index_add(0, at[:, 0], rows),
    {"reduce": "sum"},
)
