"""Random graphs of recurrences, of which some share a loop and some cannot, against NumPy."""

import random

import numpy as np
import pytest

import texc as te

n, m = te.var("n"), te.var("m")


def downwards(own, i, j):
    return te.select(i > 0, own[i - 1, j], 0)


def upwards(own, i, j):
    return te.select(i < n - 1, own[i + 1, j], 0)


def rightwards(own, i, j):
    return te.select(j > 0, own[i, j - 1], 0)


# What a stage adds of its own, and what that does to the whole array.
KINDS = [
    (None, lambda x: x),
    (downwards, lambda x: x.cumsum(0, np.int32)),
    (upwards, lambda x: x[::-1].cumsum(0, np.int32)[::-1]),
    (rightwards, lambda x: x.cumsum(1, np.int32)),
]
WEIGHTS = [5, 8, 1, 1]


def draw_stage(draw, stages):
    """A tensor that reads two of the last few stages, and its expected value."""
    (a, a_value), (b, b_value) = draw.choice(stages[-3:]), draw.choice(stages[-5:])
    is_delayed = draw.random() < 0.15
    if is_delayed:
        b_value = np.pad(b_value[:-1], [(1, 0), (0, 0)])
    ((past, accumulate),) = draw.choices(KINDS, WEIGHTS)

    def present(i, j):
        return a[i, j] + (downwards(b, i, j) if is_delayed else b[i, j])

    if past is None:
        tensor = te.compute((n, m), present)
    else:
        tensor = te.recurrence((n, m), lambda own, i, j: present(i, j) + past(own, i, j), "int32")
    return tensor, accumulate(a_value + b_value)


@pytest.mark.parametrize("seed", range(40))
def test_a_graph_of_recurrences_agrees_with_numpy(seed):
    draw = random.Random(seed)
    x = np.random.default_rng(seed).integers(0, 9, (7, 11), np.int32)
    stages = [(te.placeholder((n, m), "int32"), x)]
    for _ in range(draw.choice([4, 7, 13, 29])):
        stages.append(draw_stage(draw, stages))
    outputs, expected = zip(*draw.sample(stages[1:-1], 2), stages[-1], strict=True)

    kernel = te.build([stages[0][0]], outputs, sizes={"n": 7, "m": 11} if seed % 2 else {})
    np.testing.assert_array_equal(kernel(x), expected)
