"""A GRU and an LSTM from their equations, as a start for a cell of your own.

`te.ops.gru` and `te.ops.lstm` are the ready-made layers.
"""

import functools

import torch
from checking import compare

import texc as te
import texc.torch

n, batch, d, hidden = te.var("n"), te.var("batch"), te.var("d"), 24
STEPS = n, batch, hidden
X = te.placeholder((n, batch, d), name="X")


def before(H: te.Tensor, name: str) -> te.Tensor:
    return te.compute(STEPS, lambda t, b, j: te.select(t > 0, H[t - 1, b, j], 0), name)


def gates(H: te.Tensor, count: int) -> tuple[list[te.Tensor], te.Tensor, te.Tensor]:
    """The weights, and what the input and the previous state add to each gate."""
    W = te.placeholder((count * hidden, d), name="W")
    R = te.placeholder((count * hidden, hidden), name="R")
    return [W, R], te.ops.einsum(X, W, "tbk,gk->tbg"), te.ops.einsum(H, R, "tbk,gk->tbg")


def gru() -> texc.torch.Function:
    H = te.state(STEPS, name="H")
    previous = before(H, "previous")
    weights, new, old = gates(previous, 3)

    def advance(t: te.Expr, b: te.Expr, j: te.Expr) -> te.Expr:
        reset, kept = (te.sigmoid(new[t, b, g] + old[t, b, g]) for g in (j, hidden + j))
        fresh = te.tanh(new[t, b, 2 * hidden + j] + reset * old[t, b, 2 * hidden + j])
        return fresh + kept * (previous[t, b, j] - fresh)

    return texc.torch.function([X, *weights], te.recurrence(H, te.compute(STEPS, advance, "H")))


def lstm() -> texc.torch.Function:
    H, C = te.state(STEPS, name="H"), te.state(STEPS, name="C")
    weights, new, old = gates(before(H, "previous"), 4)
    taken, kept, fresh, shown = te.ops.split(te.ops.add(new, old), [hidden] * 4, axis=2)
    earlier = before(C, "earlier")
    cell = te.compute(
        STEPS,
        lambda *at: te.sigmoid(kept[at]) * earlier[at] + te.sigmoid(taken[at]) * te.tanh(fresh[at]),
        "C",
    )
    output = te.compute(STEPS, lambda *at: te.sigmoid(shown[at]) * te.tanh(cell[at]), "H")
    return texc.torch.function([X, *weights], te.recurrence([H, C], [output, cell])[0])


def reference(layer: type[torch.nn.GRU | torch.nn.LSTM], *inputs: torch.Tensor) -> torch.Tensor:
    x, w, r = inputs
    module = layer(x.shape[2], hidden, bias=False, dtype=x.dtype)
    results = torch.func.functional_call(module, {"weight_ih_l0": w, "weight_hh_l0": r}, x)
    return torch.as_tensor(results[0])


if __name__ == "__main__":
    for function, layer, count in ((gru(), torch.nn.GRU, 3), (lstm(), torch.nn.LSTM, 4)):
        w, r = torch.randn(count * hidden, 10) / 5, torch.randn(count * hidden, hidden) / 5
        compare(function, functools.partial(reference, layer), torch.randn(50, 7, 10), w, r)
