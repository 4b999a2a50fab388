"""Dynamic time warping: a table whose cells read their neighbours along two axes."""

import math

import torch
from checking import compare

import texc as te
import texc.torch


def time_warping() -> texc.torch.Function:
    pairs, n, m = te.var("pairs"), te.var("n"), te.var("m")
    X, Y = te.placeholder((pairs, n), name="X"), te.placeholder((pairs, m), name="Y")

    def cell(D: te.Tensor, p: te.Expr, i: te.Expr, j: te.Expr) -> te.Expr:
        best = te.minimum(te.minimum(D[p, i - 1, j], D[p, i - 1, j - 1]), D[p, i, j - 1])
        inside = best + (X[p, i - 1] - Y[p, j - 1]) ** 2
        return te.select((i > 0) & (j > 0), inside, te.select(i == j, 0, math.inf))

    D = te.recurrence((pairs, n + 1, m + 1), cell, name="D")
    return texc.torch.function([X, Y], te.compute((pairs,), lambda p: D[p, n, m], "distance"))


def reference(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    far = torch.full((len(x),), math.inf)
    table = {(-1, -1): torch.zeros(len(x))}
    for i, a in enumerate(x.T):
        for j, b in enumerate(y.T):
            ways = [table.get(at, far) for at in ((i - 1, j), (i, j - 1), (i - 1, j - 1))]
            table[i, j] = torch.stack(ways).amin(0) + (a - b) ** 2
    return table[x.shape[1] - 1, y.shape[1] - 1]


if __name__ == "__main__":
    torch.manual_seed(0)  # Rounding could otherwise choose between two paths of about one cost.
    compare(time_warping(), reference, torch.randn(11, 30), torch.randn(11, 23))
