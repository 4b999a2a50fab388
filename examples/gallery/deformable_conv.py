"""A 3x3 convolution whose taps move by offsets from data, and are weighted by a mask."""

import torch
from bilinear import bilinear, sampled
from checking import compare

import texc as te
import texc.torch


def deformable_conv() -> texc.torch.Function:
    batch, cin, cout, height, width = map(te.var, ("batch", "cin", "cout", "height", "width"))
    X = te.placeholder((batch, cin, height, width), name="X")
    offset = te.placeholder((batch, 9, 2, height, width), name="offset")
    mask = te.placeholder((batch, 9, height, width), name="mask")
    W = te.placeholder((cout, cin, 9), name="W")

    def tap(b: te.Expr, c: te.Expr, k: te.Expr, i: te.Expr, j: te.Expr) -> te.Expr:
        y, x = i + k // 3 - 1 + offset[b, k, 0, i, j], j + k % 3 - 1 + offset[b, k, 1, i, j]
        return mask[b, k, i, j] * bilinear(lambda v, u: X[b, c, v, u], height, width, y, x)

    taps = te.compute((batch, cin, 9, height, width), tap, "taps")
    return texc.torch.function([X, offset, mask, W], te.ops.einsum(taps, W, "bckij,ock->boij"))


def reference(*inputs: torch.Tensor) -> torch.Tensor:
    x, offset, mask, w = inputs
    rows, columns = torch.arange(x.shape[2])[:, None], torch.arange(x.shape[3])
    total = torch.zeros(())
    for k in range(9):
        moved = sampled(
            x, rows + k // 3 - 1 + offset[:, k, 0], columns + k % 3 - 1 + offset[:, k, 1]
        )
        total = total + torch.conv2d(moved * mask[:, k, None], w[:, :, k, None, None])
    return total


if __name__ == "__main__":
    torch.manual_seed(0)  # Rounding could otherwise move a tap across a pixel's centre.
    shapes = (2, 6, 11, 13), (2, 9, 2, 11, 13), (2, 9, 11, 13), (10, 6, 9)
    compare(deformable_conv(), reference, *map(torch.randn, shapes))
