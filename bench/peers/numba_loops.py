"""Loops compiled by Numba, with fast maths, on one thread and on all."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numba
import numpy as np
from numba import prange
from row import Array

from peers import Call, Task

F = np.float32
NEVER = F(-1e30)  # The logarithm of a probability of 0.


def selective_scan(x: Array, step: Array, a: Array, b: Array, c: Array) -> Array:
    y = np.empty_like(x)
    for i in prange(x.shape[1]):
        h = np.zeros(a.shape[1], F)
        for t in range(len(x)):
            total = F(0)
            for j in range(len(h)):
                h[j] = h[j] * np.exp(step[t, i] * a[i, j]) + step[t, i] * x[t, i] * b[t, j]
                total += h[j] * c[t, j]
            y[t, i] = total
    return y


def biquad(x: Array) -> Array:
    y = np.empty_like(x)
    for channel in prange(len(x)):
        x1 = x2 = y1 = y2 = F(0)
        for t, x0 in enumerate(x[channel]):
            y0 = F(0.0675) * (x0 + x2) + F(0.135) * x1 - F(0.4128) * y2 + F(1.143) * y1
            y[channel, t], x1, x2, y1, y2 = y0, x0, x1, y0, y1
    return y


def viterbi(emission: Array, transition: Array) -> Array:
    n, states = emission.shape
    score = np.full_like(emission, NEVER)
    score[0] = emission[0]
    for t in range(1, n):
        row = score[t]
        for k in range(states):
            before = score[t - 1, k]
            for j in range(states):
                row[j] = max(row[j], before + transition[k, j])
        row += emission[t]
    path = np.empty(n, np.int64)
    path[-1] = score[-1].argmax()
    for t in range(n - 2, -1, -1):
        path[t] = (score[t] + transition[:, path[t + 1]]).argmax()
    return path


def time_warping(x: Array, y: Array) -> Array:
    distance = np.empty(len(x), F)
    for p in prange(len(x)):
        row = np.full(y.shape[1], -NEVER, F)
        for i in range(x.shape[1]):
            left, diagonal = -NEVER, F(0) if i == 0 else -NEVER
            for j in range(len(row)):
                left = abs(x[p, i] - y[p, j]) + min(min(row[j], diagonal), left)
                diagonal, row[j] = row[j], left
        distance[p] = row[-1]
    return distance


def ctc(log_p: Array, label: Array) -> Array:
    loss = np.empty(len(label), F)
    for b in prange(len(label)):
        symbol = np.zeros(2 * label.shape[1] + 1, np.int64)
        symbol[1::2] = label[b] + 1
        alpha = np.full(len(symbol) + 2, NEVER, F)  # Two places lie before the first symbol.
        alpha[2] = 0
        for t in range(len(log_p)):
            for s in range(len(symbol) - 1, -1, -1):
                stay, move = alpha[s + 2], alpha[s + 1]
                skip = alpha[s] if s >= 2 and symbol[s] != symbol[s - 2] else NEVER
                peak = max(stay, move, skip)
                total = np.exp(stay - peak) + np.exp(move - peak) + np.exp(skip - peak)
                alpha[s + 2] = log_p[t, b, symbol[s]] + peak + np.log(total)
        loss[b] = -np.logaddexp(alpha[-1], alpha[-2])
    return loss


def oscillators(x0: Array, v0: Array, n: int) -> Array:
    """In blocks, so that the innermost loop is a vector."""
    xs, vs = x0.copy().reshape(-1, 256), v0.copy().reshape(-1, 256)
    one, two, half, whole, sixth = F(1), F(2), F(0.005), F(0.01), F(0.01 / 6)
    for block in prange(len(xs)):
        x, v = xs[block], vs[block]
        for _ in range(n):
            for i in range(len(x)):
                x1, v1 = x[i], v[i]
                a1 = (one - x1 * x1) * v1 - x1
                x2, v2 = x1 + half * v1, v1 + half * a1
                a2 = (one - x2 * x2) * v2 - x2
                x3, v3 = x1 + half * v2, v1 + half * a2
                a3 = (one - x3 * x3) * v3 - x3
                x4, v4 = x1 + whole * v3, v1 + whole * a3
                a4 = (one - x4 * x4) * v4 - x4
                x[i] = x1 + sixth * (v1 + two * (v2 + v3) + v4)
                v[i] = v1 + sixth * (a1 + two * (a2 + a3) + a4)
    return xs


@numba.njit  # type: ignore[untyped-decorator]
def insert_least(row: Array, values: Array, positions: Array) -> None:
    values[:] = np.inf
    for position, value in enumerate(row):
        if value < values[-1]:
            place = len(values) - 1
            while place > 0 and value < values[place - 1]:
                values[place], positions[place] = values[place - 1], positions[place - 1]
                place -= 1
            values[place], positions[place] = value, position


def nearest_neighbours(query: Array, point: Array) -> tuple[Array, Array]:
    distance, index = np.empty((len(query), 16), F), np.empty((len(query), 16), np.int64)
    columns = point.T.copy()
    for i in prange(len(query)):
        row = np.zeros(len(point), F)
        for c in range(len(columns)):
            own = query[i, c]
            for j in range(len(row)):
                row[j] += (own - columns[c, j]) ** 2
        insert_least(row, distance[i], index[i])
    return distance, index


def top_k(logits: Array) -> tuple[Array, Array]:
    value, index = np.empty((len(logits), 50), F), np.empty((len(logits), 50), np.int64)
    for i in prange(len(logits)):
        insert_least(-logits[i], value[i], index[i])
    return -value, index


LOOPS: tuple[Callable[..., Any], ...] = (
    selective_scan,
    biquad,
    viterbi,
    time_warping,
    ctc,
    oscillators,
    nearest_neighbours,
    top_k,
)


def describe() -> str:
    return f"Numba {numba.__version__}"


def candidates(task: Task) -> Iterator[Call]:
    numba.set_num_threads(task.threads)
    for loop in (each for each in LOOPS if each.__name__ == task.row.workload):
        for parallel in (False, True):
            compiled = numba.njit(loop, fastmath=True, parallel=parallel)
            yield partial(compiled, *task.inputs.values(), **task.row.attributes)
