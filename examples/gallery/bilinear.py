"""Sampling between pixels, which the three operators for detection share."""

from collections.abc import Callable

import torch

import texc as te

Read = Callable[[te.Expr, te.Expr], te.Expr]


def bilinear(read: Read, height: te.Expr, width: te.Expr, y: te.Expr, x: te.Expr) -> te.Expr:
    """An image at a position in pixels. It is 0 beyond its edges."""
    total = te.const(0.0)
    for row in (te.floor(y), te.floor(y) + 1):
        for column in (te.floor(x), te.floor(x) + 1):
            i, j = row.astype("int64"), column.astype("int64")
            weight = (1 - abs(y - row)) * (1 - abs(x - column))
            total += weight * te.select(
                (i >= 0) & (i < height) & (j >= 0) & (j < width), read(i, j), 0
            )
    return total


def sampled(images: torch.Tensor, y: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
    """The references' own way, for `images[n, c, :, :]` at the positions `y[n, :, :]` and `x`."""
    height, width = images.shape[2:]
    grid = torch.stack([(2 * x + 1) / width - 1, (2 * y + 1) / height - 1], -1)
    return torch.nn.functional.grid_sample(images, grid, align_corners=False)
