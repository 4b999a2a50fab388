"""Times a call of a tiny kernel from Python, beside each library's own addition."""

import importlib.util
import timeit
from typing import Any

import numpy as np

import texc as te

CALLS = 20_000


def report(title: str, statement: str, names: dict[str, Any]) -> None:
    times = sorted(timeit.repeat(statement, globals=names, number=CALLS, repeat=9))
    print(f"{title:8} {statement:20} {times[len(times) // 2] / CALLS * 1e6:6.2f} us")


def main() -> None:
    A, B = (te.placeholder((n,)) for n in [te.var("n")] * 2)
    add = te.build([A, B], [te.ops.add(A, B)])
    arrays = {"NumPy": list(np.ones((3, 8), np.float32))}
    if importlib.util.find_spec("torch"):
        import torch

        arrays["PyTorch"] = list(torch.ones(3, 8))
    for library, (a, b, c) in arrays.items():
        for statement in ("add(a, b)", "add(a, b, out=c)", "a + b"):
            report(library, statement, {"add": add, "a": a, "b": b, "c": c})


if __name__ == "__main__":
    main()
