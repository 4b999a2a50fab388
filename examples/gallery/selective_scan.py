"""The state-space layer of Mamba. Its forward pass keeps only the latest states."""

import torch
from checking import compare

import texc as te
import texc.torch


def selective_scan() -> texc.torch.Function:
    n, d, s = te.var("n"), te.var("d"), te.var("s")
    X, step = te.placeholder((n, d), name="X"), te.placeholder((n, d), name="step")
    A = te.placeholder((d, s), name="A")
    B, C = te.placeholder((n, s), name="B"), te.placeholder((n, s), name="C")

    def advance(H: te.Tensor, t: te.Expr, i: te.Expr, j: te.Expr) -> te.Expr:
        kept = te.select(t > 0, H[t - 1, i, j], 0) * te.exp(step[t, i] * A[i, j])
        return kept + step[t, i] * X[t, i] * B[t, j]

    H = te.recurrence((n, d, s), advance, name="H")
    j = te.reduce_axis((0, s), "j")
    Y = te.compute((n, d), lambda t, i: te.sum(H[t, i, j] * C[t, j], axis=j), name="Y")
    return texc.torch.function([X, step, A, B, C], Y)


def reference(*inputs: torch.Tensor) -> torch.Tensor:
    x, step, a, b, c = inputs
    h, rows = torch.zeros_like(a), []
    for t in range(len(x)):
        h = h * (step[t, :, None] * a).exp() + torch.outer(step[t] * x[t], b[t])
        rows.append(h @ c[t])
    return torch.stack(rows)


if __name__ == "__main__":
    x, step, a = torch.randn(300, 40), torch.rand(300, 40) / 10, -1 - torch.rand(40, 16)
    compare(selective_scan(), reference, x, step, a, torch.randn(300, 16), torch.randn(300, 16))
