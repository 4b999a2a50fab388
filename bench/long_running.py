"""Calls texc as a long-running host does, and shows whether memory and mappings stay level."""

import argparse
import ctypes
import gc
import sys
import time
from collections.abc import Callable
from pathlib import Path
from random import Random

import numpy as np
import torch
from numpy.typing import NDArray

import texc as te

REPORTS = 10
# The bounded caches fill in the first half of a run. The second may add this much.
MOST_MEGABYTES = 8
MOST_MAPPINGS = 64
# PyTorch itself keeps this much for each model that it has compiled, under `aot_eager` too.
MEGABYTES_PER_MODEL = 0.55
NEW_MODELS_PER_CALL = 0.0005

Call = Callable[[Random], object]
DATA = np.random.default_rng(0).standard_normal(1 << 20, np.float32)


def array(*shape: int) -> NDArray[np.float32]:
    return DATA[: np.prod(shape)].reshape(shape)


def matrix(r: Random) -> NDArray[np.float32]:
    """One in fifty is large enough to get a version for its short rows, or for its strides."""
    if r.random() < 0.02:
        return array(8192, 128)[:, : r.randint(1, 100)]
    return array(r.randint(1, 200), r.randint(1, 200))


def kernels() -> Call:
    x = te.placeholder((te.var("n"), te.var("m")))
    softmax = te.build([x], [te.ops.softmax(x)])
    positives = te.build([x], [x[x > 0]])

    def call(r: Random) -> object:
        if r.random() < 0.01:
            scaled = te.build([x], [x * r.random()], cache=False)
            return scaled(matrix(r))
        return r.choice([softmax, positives])(matrix(r))

    return call


def operators() -> Call:
    def pool(r: Random) -> object:
        image = array(1, 3, r.randint(20, 40), r.randint(20, 40))
        return te.ops.max_pool(image, r.randint(1, 7), stride=r.randint(1, 7))

    def pad(r: Random) -> object:
        return te.ops.pad(array(r.randint(1, 99)), before=r.randint(0, 99), after=r.randint(0, 99))

    calls: list[Call] = [
        pool,
        pad,
        lambda r: te.ops.leaky_relu(matrix(r), alpha=r.random()),
        lambda r: te.ops.reduce_sum(matrix(r), axis=r.randint(0, 1)),
        lambda r: te.ops.topk(array(9, 200), r.randint(1, 200)),
    ]
    return lambda r: r.choice(calls)(r)


def jit() -> Call:
    @te.jit
    def scaled_power(x: te.Tensor, scale: float, exponent: int) -> te.Tensor:
        return (x**exponent).sum(axis=-1) * scale

    # Each exponent is pinned, and the rare ones are more than a function keeps.
    return lambda r: scaled_power(
        matrix(r), r.random(), r.randint(1, 1000 if r.random() < 0.01 else 3)
    )


def back_end() -> Call:
    def step_of_new_model() -> Callable[[torch.Tensor], torch.Tensor]:
        torch.compiler.reset()
        model = torch.nn.Sequential(
            torch.nn.Linear(16, 32), torch.nn.GELU(), torch.nn.Linear(32, 4)
        )
        return torch.compile(model, backend="texc", dynamic=True)

    step = step_of_new_model()

    def call(r: Random) -> object:
        nonlocal step
        if r.random() < NEW_MODELS_PER_CALL:
            step = step_of_new_model()
        with torch.set_grad_enabled(r.random() < 0.5):
            y = step(torch.from_numpy(array(r.randint(2, 300), 16)))
        return y.sum().backward() if y.requires_grad else y

    return call


PARTS = {part.__name__: part for part in (kernels, operators, jit, back_end)}


def usage() -> tuple[float, int]:
    """Resident megabytes, without what the allocators hold free, and the number of mappings."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * 4096 / 1e6, Path("/proc/self/maps").read_text().count("\n")


def stays_level(name: str, calls: int) -> bool:
    call, random, start = PARTS[name](), Random(0), time.monotonic()
    reports = []
    for _ in range(REPORTS):
        for _ in range(calls // REPORTS):
            call(random)
        reports.append(usage())
    megabytes, mappings = zip(*reports, strict=True)
    print(f"{name}: {calls} calls in {time.monotonic() - start:.0f} s")
    print("  MB      ", *(f"{each:6.1f}" for each in megabytes))
    print("  mappings", *(f"{each:6}" for each in mappings), flush=True)
    half = REPORTS // 2
    kept = calls / 2 * NEW_MODELS_PER_CALL * MEGABYTES_PER_MODEL if name == "back_end" else 0
    return bool(
        megabytes[-1] <= max(megabytes[:half]) + MOST_MEGABYTES + kept
        and mappings[-1] <= max(mappings[:half]) + MOST_MAPPINGS
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--calls", type=int, default=100_000, help="for each part")
    options = parser.parse_args()
    if growing := [name for name in options.only if not stays_level(name, options.calls)]:
        sys.exit("these keep growing: " + ", ".join(growing))


if __name__ == "__main__":
    main()
