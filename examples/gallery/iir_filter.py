"""A filter of the second order, whose coefficients differ for each channel and can be learnt.

Time is the last axis here. `te.ops.lfilter` is the ready-made filter for shared coefficients.
"""

import torch
from checking import compare

import texc as te
import texc.torch


def biquad() -> texc.torch.Function:
    channels, n = te.var("channels"), te.var("n")
    X = te.placeholder((channels, n), name="X")
    b, a = te.placeholder((channels, 3), name="b"), te.placeholder((channels, 2), name="a")

    def sample(Y: te.Tensor, c: te.Expr, t: te.Expr) -> te.Expr:
        def delayed(signal: te.Tensor, steps: int) -> te.Expr:
            return te.select(t >= steps, signal[c, t - steps], 0)

        forward = b[c, 0] * X[c, t] + b[c, 1] * delayed(X, 1) + b[c, 2] * delayed(X, 2)
        return forward - a[c, 1] * delayed(Y, 2) - a[c, 0] * delayed(Y, 1)

    return texc.torch.function([X, b, a], te.recurrence(X.shape, sample, name="Y"))


def reference(x: torch.Tensor, b: torch.Tensor, a: torch.Tensor) -> torch.Tensor:
    """The transposed direct form."""
    first = second = torch.zeros(len(x))
    samples = []
    for column in x.T:
        y = b[:, 0] * column + first
        first, second = b[:, 1] * column - a[:, 0] * y + second, b[:, 2] * column - a[:, 1] * y
        samples.append(y)
    return torch.stack(samples, 1)


if __name__ == "__main__":
    compare(biquad(), reference, torch.randn(19, 400), torch.rand(19, 3), torch.rand(19, 2) / 2)
