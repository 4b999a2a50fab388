"""Times a call of a tiny kernel from Python, beside each library's own addition."""

import importlib.util
import statistics
import timeit

import numpy as np

import texc as te

ROUNDS = 200
CALLS = 2000


@te.jit
def rms_norm(x: te.Tensor, g: te.Tensor, eps: float = 1e-6) -> te.Tensor:
    return x * te.rsqrt((x * x).mean(axis=-1, keepdims=True) + eps) * g


def main() -> None:
    A, B = (te.placeholder((n,)) for n in [te.var("n")] * 2)
    add = te.build([A, B], [te.ops.add(A, B)])
    arrays = {"NumPy": list(np.ones((3, 8), np.float32))}
    if importlib.util.find_spec("torch"):
        import torch

        arrays["PyTorch"] = list(torch.ones(3, 8))
    timers = {
        (library, statement): timeit.Timer(
            statement, globals={"add": add, "rms_norm": rms_norm, "a": a, "b": b, "c": c}
        )
        for library, (a, b, c) in arrays.items()
        for statement in ("add(a, b)", "add(a, b, out=c)", "rms_norm(a, b)", "a + b")
    }
    # They take turns, so that a busy spell of the machine slows all alike.
    rounds = [
        [timer.timeit(CALLS) / CALLS * 1e6 for timer in timers.values()] for _ in range(ROUNDS)
    ]
    for (library, statement), times in zip(timers, zip(*rounds, strict=True), strict=True):
        print(
            f"{library:8} {statement:18} {statistics.median(times):5.2f} us median,"
            f" {min(times):5.2f} least"
        )


if __name__ == "__main__":
    main()
