"""Runs a case in texc and in the reference, and compares results and gradients.

No tolerance is chosen for a case. The reference runs again on inputs that are moved in their last
place, and texc may be off by a fixed multiple of what that changes.
"""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

import texc as te

from .data import KINDS

# With so many draws, hardly an element in 10^8 is moved too little by all of them.
DRAWS = 6
MULTIPLE = 128
# For the last few roundings of a result that hardly depends on its inputs.
LAST_PLACES = 16


@dataclass
class Case:
    """`define` takes texc's tensors, and `reference` PyTorch's, with floats in float64.

    `scale`, a function like `reference`, is for formulas that subtract nearly equal numbers, as
    `1 + erf(x)` does: their rounding is that of a number of this size. `slope_scale` is the same
    for a slope.
    """

    inputs: Sequence
    define: Callable
    reference: Callable
    kinds: Sequence[str] = KINDS
    scale: Callable | None = None
    slope_scale: float = 0


def listed(results):
    return list(results) if isinstance(results, tuple | list) else [results]


def is_inexact(array):
    return array.dtype.kind in "fc"


def widened(array):
    if not is_inexact(array):
        return torch.from_numpy(array)
    return torch.from_numpy(array.astype(np.result_type(array, np.float64)))


def evaluate(case, inputs, seeds):
    """The reference's results, and if there are seeds, the gradient of each float input."""
    inputs = [x.detach().requires_grad_(bool(seeds) and x.is_floating_point()) for x in inputs]
    results = [torch.as_tensor(result) for result in listed(case.reference(*inputs))]
    sources = [x for x in inputs if x.requires_grad]
    slopes = [torch.zeros_like(x) for x in sources]
    if seeds and results[0].requires_grad:
        slopes = torch.autograd.grad(results[: len(seeds)], sources, seeds, materialize_grads=True)
    return [tensor.detach().resolve_conj().numpy() for tensor in (*results, *slopes)]


def sensitivities(case, inputs, seeds, expected, epsilon, generator):
    """How far each inexact result moves, at most, when the inputs move by `epsilon`."""

    def moved(x):
        if not (x.is_floating_point() or x.is_complex()):
            return x
        return x * (1 + epsilon * torch.randn(x.shape, generator=generator).double())

    greatest = [np.zeros(x.shape) for x in expected]
    for _ in range(DRAWS if any(map(is_inexact, expected)) else 0):
        others = evaluate(case, list(map(moved, inputs)), list(map(moved, seeds)))
        for so_far, x, other in zip(greatest, expected, others, strict=True):
            if is_inexact(x):
                np.fmax(so_far, np.abs(other - x), out=so_far)
    return greatest


def assert_close(what, actual, expected, allowed, is_gradient):
    assert actual.shape == expected.shape, what
    if is_inexact(actual):
        # What overflows the type is as good as its greatest number.
        ends = np.finfo(actual.dtype)
        got, wanted = (
            x if x.dtype.kind == "c" else np.clip(x.astype(np.float64), ends.min, ends.max)
            for x in (actual, expected)
        )
        allowed = allowed + LAST_PLACES * ends.eps * np.abs(wanted) + 4 * ends.tiny
        right = (np.abs(got - wanted) <= allowed) | (np.isnan(got) & np.isnan(wanted))
        if is_gradient:
            # A slope may overflow before a small seed scales it.
            right |= ~np.isfinite(expected) | (np.isinf(actual) & (abs(expected) > ends.max / 1e6))
    else:
        right = actual == expected
    if not right.all():
        at = np.unravel_index(np.argmin(right), right.shape)
        raise AssertionError(
            f"{what}: {right.size - right.sum()} of {right.size} are wrong; "
            f"at {tuple(map(int, at))}, texc gives {actual[at]} for {expected[at]}"
        )


def compiled(case, arrays):
    """The kernel, which takes the inputs and seeds, and gives the results and gradients."""
    inputs = [te.placeholder(x.shape, x.dtype, f"input{i}") for i, x in enumerate(arrays)]
    results = listed(case.define(*inputs))
    sources = [x for x in inputs if x.dtype.startswith("float")]
    seeds, slopes = [], []
    if sources and results[0].dtype.startswith("float"):
        floats = [y for y in results if y.dtype.startswith("float")]  # These come first.
        seeds = [te.placeholder(y.shape, y.dtype, f"seed{i}") for i, y in enumerate(floats)]
        slopes = te.gradient(floats, sources, seeds)
    return te.build(inputs + seeds, results + slopes, threads=4), seeds, len(results)


@np.errstate(all="ignore")
def check(name, case, dtype):
    random = np.random.default_rng(zlib.crc32(name.encode()))
    generator = torch.Generator().manual_seed(0)
    epsilon = float(np.finfo(dtype).eps)
    kernel = None
    for kind in case.kinds:
        arrays = [x.draw(random, kind, dtype) for x in case.inputs]
        if kernel is None:
            kernel, seed_tensors, result_count = compiled(case, arrays)
        seeds = [np.asarray(random.standard_normal(s.shape), s.dtype) for s in seed_tensors]
        actual = listed(kernel(*arrays, *seeds))

        inputs, seeds = list(map(widened, arrays)), list(map(widened, seeds))
        expected = evaluate(case, inputs, seeds)
        if kind == "tied":
            # Moving these inputs would break their ties. They are small, and so are the errors.
            moves = [epsilon * np.abs(x[np.isfinite(x)]).max(initial=0) for x in expected]
        else:
            moves = sensitivities(case, inputs, seeds, expected, epsilon, generator)
        for i, (got, wanted, move) in enumerate(zip(actual, expected, moves, strict=True)):
            is_gradient = i >= result_count
            if is_gradient:
                scale = case.slope_scale * seeds[0].abs().max().item()
            else:
                scale = np.abs(np.asarray(case.scale(*inputs))) if case.scale else 0
            what = f"gradient {i - result_count}" if is_gradient else f"result {i}"
            allowed = MULTIPLE * move + LAST_PLACES * epsilon * scale
            assert_close(f"{what} on {kind} data", got, wanted, allowed, is_gradient)
