"""The likeliest path through a hidden Markov model: one recurrence forwards, and one back."""

import itertools

import numpy as np

import texc as te


def viterbi() -> te.Kernel:
    n, states = te.var("n"), te.var("states")
    emission = te.placeholder((n, states), name="emission")
    transition = te.placeholder((states, states), name="transition")
    k = te.reduce_axis((0, states), "k")

    def advance(score: te.Tensor, t: te.Expr, j: te.Expr) -> te.Expr:
        best = te.max(score[t - 1, k] + transition[k, j], axis=k)
        return emission[t, j] + te.select(t > 0, best, 0)

    score = te.recurrence((n, states), advance, name="score")

    def retreat(path: te.Tensor, t: te.Expr) -> te.Expr:
        onward = te.select(t + 1 < n, transition[k, path[t + 1]], 0)
        return te.argmax(score[t, k] + onward, axis=k)

    return te.build([emission, transition], te.recurrence((n,), retreat, "int64", "path"))


def reference(emission: np.ndarray, transition: np.ndarray) -> tuple[int, ...]:
    """Tries every path."""
    n, states = emission.shape
    return max(
        itertools.product(range(states), repeat=n),
        key=lambda path: emission[range(n), path].sum() + transition[path[:-1], path[1:]].sum(),
    )


if __name__ == "__main__":
    random = np.random.default_rng(0)
    emission, transition = (random.standard_normal((n, 4), np.float32) for n in (7, 4))
    np.testing.assert_array_equal(viterbi()(emission, transition), reference(emission, transition))
    print("The paths match.")
