"""Furthest point sampling: each step picks the point that is furthest from all picked so far."""

import math

import numpy as np

import texc as te


def furthest_points() -> te.Kernel:
    n, samples = te.var("n"), te.var("samples")
    P = te.placeholder((n, 3), name="P")
    distance = te.state((samples, n), name="distance")
    k, c = te.reduce_axis((0, n), "k"), te.reduce_axis((0, 3), "c")
    picked = te.compute(
        (samples,), lambda t: te.select(t > 0, te.argmax(distance[t - 1, k], axis=k), 0), "picked"
    )
    latest = te.compute((samples, 3), lambda t, c: P[picked[t], c], "latest")

    def nearest(t: te.Expr, i: te.Expr) -> te.Expr:
        so_far = te.select(t > 0, distance[t - 1, i], math.inf)
        return te.minimum(so_far, te.sum((P[i, c] - latest[t, c]) ** 2, axis=c))

    # A stage of the step becomes a result by standing for a state, even one that nothing reads.
    states = [distance, te.state((samples,), "int64")]
    _, result = te.recurrence(states, [te.compute((samples, n), nearest, "distance"), picked])
    return te.build([P], result)


def reference(points: np.ndarray, samples: int) -> list[int]:
    picked = [0]
    while len(picked) < samples:
        picked.append(np.square(points[:, None] - points[picked]).sum(2).min(1).argmax())
    return picked


if __name__ == "__main__":
    points = np.random.default_rng(0).random((2000, 3), np.float32)
    picked = furthest_points()(points, sizes={"samples": 64})
    np.testing.assert_array_equal(picked, reference(points, 64))
    print("The samples match.")
