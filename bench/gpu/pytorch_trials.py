"""Trials of texc's Python package on PyTorch's own tensors. Usage: pytorch_trials.py NAME DEVICE

A trial that fails raises an error. Each needs a process of its own, as a bad index ends its use of
the GPU.
"""

import sys
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.testing import assert_close

import texc as te
from texc.torch import eager_operators

ROWS, COLUMNS = 512, 1000
# About a tenth of a second, in which work on any other stream would finish.
DELAY_CYCLES = 200_000_000


def centred(x: Any) -> Any:
    """For texc's tensors and PyTorch's. It needs scratch memory, and several launches."""
    return x - x.sum(0) / ROWS + x.sum() / (ROWS * COLUMNS)


def built() -> Any:
    x = te.placeholder((ROWS, COLUMNS), name="x")
    return te.build([x], [centred(x)])


def random(device: str) -> Tensor:
    return torch.randn(ROWS, COLUMNS, device=device)


def call(device: str) -> None:
    x = random(device)
    assert_close(built()(x), centred(x))


def gradient(device: str) -> None:
    x, seed = random(device).requires_grad_(), random(device)
    ours, theirs = (torch.autograd.grad(f(x), x, seed) for f in (te.jit(centred), centred))
    assert_close(ours, theirs)


def backend(device: str) -> None:
    nn = torch.nn
    model = nn.Sequential(nn.Linear(COLUMNS, 64), nn.GELU(), nn.LayerNorm(64)).to(device)
    x = random(device)
    with torch.no_grad():
        assert_close(torch.compile(model, backend="texc")(x), model(x), rtol=1e-3, atol=1e-3)
    assert not eager_operators(), eager_operators()


def stream(device: str) -> None:
    """The input is filled late on a side stream, so a kernel on any other would read zeros."""
    kernel, values = built(), random(device)
    x = torch.zeros_like(values)
    kernel(x)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(DELAY_CYCLES)
        x.copy_(values)
        assert_close(kernel(x), centred(values))


def graph(device: str) -> None:
    kernel, x = built(), random(device)
    kernel(x)
    captured = torch.cuda.CUDAGraph()
    with torch.cuda.graph(captured):
        result = kernel(x)
    for _ in range(2):
        x.copy_(random(device))
        captured.replay()
        assert_close(result, centred(x))


def bad_index(device: str) -> None:
    """Prints the error. On a GPU, the device's assertion names the index before it."""
    table, rows = te.placeholder((3,), name="table"), te.placeholder((2,), "int64", "rows")
    lookup = te.build([table, rows], [te.compute((2,), lambda i: table[rows[i]])])
    values = torch.tensor([1.0, 2.0, 3.0], device=device)
    assert lookup(values, torch.tensor([0, 2], device=device)).tolist() == [1, 3]
    try:
        lookup(values, torch.tensor([0, 12345], device=device)).tolist()
    except (RuntimeError, te.Error) as error:
        print(error)
    else:
        raise AssertionError("a bad index gave no error")


TRIALS: list[Callable[[str], None]] = [call, gradient, backend, stream, graph, bad_index]

if __name__ == "__main__":
    name, device = sys.argv[1:]
    torch.manual_seed(0)
    {trial.__name__: trial for trial in TRIALS}[name](device)
