"""The operators that sort, select, recur and draw."""

import functools

import numpy as np
import torch
from torch.nn.utils import rnn

from . import random_numbers
from .data import Floats, Given, Integers, Special
from .functions import ANY, COLUMNS, MODERATE, ROWS, SHAPE, SPECIAL, WHOLE

CASES = []


def add(name, inputs, reference, attributes=None, **more):
    CASES.append((name, inputs, reference, attributes, more))


def first_in_order(x, k, axis, descending):
    return [
        part.narrow(axis, 0, k) for part in x.sort(dim=axis, descending=descending, stable=True)
    ]


# Moving an input could change its place, so the data with ties is the strictest.
for values, axis, down in [(SPECIAL, -1, False), (ANY, 0, True), (WHOLE, -1, True)]:
    in_order = functools.partial(torch.sort, dim=axis, descending=down, stable=True)
    add("sort", [values], lambda x, f=in_order: f(x)[0], {"axis": axis, "descending": down})
    add("argsort", [values], lambda x, f=in_order: f(x)[1], {"axis": axis, "descending": down})
add("sort", [Special((70_001,))], lambda x: x.sort(stable=True)[0])
for values, k, axis, largest in [
    (SPECIAL, 7, -1, True),
    (SPECIAL, 1, -1, False),
    (WHOLE, 100, 0, False),
    (Floats((3, 50_021)), 50, -1, True),
]:
    reference = functools.partial(first_in_order, k=k, axis=axis, descending=largest)
    add("topk", [values], reference, {"k": k, "axis": axis, "largest": largest})
add("searchsorted", [Floats((1000,), np.sort), ANY], torch.searchsorted)
add(
    "searchsorted",
    [Floats((ROWS, 64), np.sort), ANY],
    functools.partial(torch.searchsorted, right=True),
    {"right": True},
)

CHOSEN = np.arange(COLUMNS) % 7 < 3
add("nonzero", [WHOLE], torch.nonzero)
add("nonzero", [WHOLE], lambda x: (x.nonzero()[:99], x.count_nonzero()), {"size": 99})
add("compress", [WHOLE, Given(CHOSEN)], lambda x, mask: x[:, mask], {"axis": 1})
add(
    "unique",
    [WHOLE],
    lambda x: x.unique(return_inverse=True, return_counts=True),
    {"inverse": True, "counts": True},
)

STEPS, BATCH, FEATURES, HIDDEN = 23, 13, 11, 19
LENGTHS = Given(np.arange(BATCH) * 5 % STEPS + 1)


def add_layer(name, layer, gates, states, directions=(), lengths=(), attributes=None):
    def reference(x, w, r, bias, *rest):
        if not directions:
            w, r, bias, *rest = (tensor[None] for tensor in (w, r, bias, *rest))
        weights = {
            f"{part}_l0{suffix}": tensor[d]
            for part, tensor in zip(
                ("weight_ih", "weight_hh", "bias_ih", "bias_hh"),
                (w, r, *bias.chunk(2, 1)),
                strict=True,
            )
            for d, suffix in enumerate(["", "_reverse"][: len(w)])
        }
        module = layer(FEATURES, HIDDEN, bidirectional=len(w) == 2, dtype=x.dtype)
        if lengths:
            x = rnn.pack_padded_sequence(x, rest[-1], enforce_sorted=False)
        start = tuple(rest[:2]) if states == 2 else rest[0]
        y, last = torch.func.functional_call(module, weights, (x, start))
        if lengths:
            y = rnn.pad_packed_sequence(y, total_length=STEPS)[0]
        return y, *(each if directions else each[0] for each in (last if states == 2 else [last]))

    def small(*shape):
        return Floats((*directions, *shape), lambda x: x / 5)

    width = gates * HIDDEN
    inputs = [Floats((STEPS, BATCH, FEATURES)), small(width, FEATURES), small(width, HIDDEN)]
    inputs += [small(2 * width), *[small(BATCH, HIDDEN)] * states, *lengths]
    add(name, inputs, reference, attributes, kinds=("ordinary",))


for layer in [
    ("rnn", torch.nn.RNN, 1, 1),
    ("gru", torch.nn.GRU, 3, 1),
    ("lstm", torch.nn.LSTM, 4, 2),
]:
    add_layer(*layer)
    add_layer(*layer, (2,), [LENGTHS])
RECTIFIED = functools.partial(torch.nn.RNN, nonlinearity="relu")
add_layer("rnn", RECTIFIED, 1, 1, attributes={"activation": "relu"})


def lfilter(x, b, a, axis):
    """As the solution of a triangular system."""
    lags = torch.arange(x.shape[axis])[:, None] - torch.arange(x.shape[axis])
    forward, feedback = (sum(tap * (lags == k) for k, tap in enumerate(taps)) for taps in (b, a))
    y = torch.linalg.solve_triangular(feedback, forward @ x.movedim(axis, 0), upper=False)
    return y.movedim(0, axis)


for axis, order in [(-1, 2), (0, 11)]:
    stable = Floats((order + 1,), lambda a: np.where(np.arange(len(a)) == 0, 2, np.sin(a) / len(a)))
    inputs = [MODERATE, Floats((order + 2,)), stable]
    add(
        "lfilter",
        inputs,
        functools.partial(lfilter, axis=axis),
        {"axis": axis},
        kinds=("ordinary",),
    )

SEED = Integers(())
PLACES = np.arange(ROWS * COLUMNS).reshape(SHAPE)
add("random_uniform", [SEED], lambda seed: random_numbers.uniform(seed, PLACES), {"shape": SHAPE})
add("random_normal", [SEED], lambda seed: random_numbers.normal(seed, PLACES), {"shape": SHAPE})
add(
    "dropout",
    [MODERATE, SEED],
    lambda x, seed: x / 0.75 * torch.from_numpy(random_numbers.uniform(seed, PLACES) >= 0.25),
    {"p": 0.25},
)
