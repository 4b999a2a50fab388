"""Pools each box of an image into a grid of bins, as the mean of a few samples in each."""

import torch
from bilinear import bilinear, sampled
from checking import compare

import texc as te
import texc.torch

BINS, SAMPLES = 7, 2


def roi_align() -> texc.torch.Function:
    rois, channels, height, width = map(te.var, ("rois", "channels", "height", "width"))
    X = te.placeholder((te.var("batch"), channels, height, width), name="X")
    image = te.placeholder((rois,), "int64", "image")
    box = te.placeholder((rois, 4), name="box")  # Left, top, right and bottom, in pixels.
    dy, dx = te.reduce_axis((0, SAMPLES), "dy"), te.reduce_axis((0, SAMPLES), "dx")

    def pooled(r: te.Expr, c: te.Expr, i: te.Expr, j: te.Expr) -> te.Expr:
        def position(side: int, sample: te.Expr, extent: te.Expr) -> te.Expr:
            share = (sample + 0.5) / (BINS * SAMPLES)
            at = box[r, side] + share * (box[r, side + 2] - box[r, side]) - 0.5
            return te.clamp(at, 0, extent - 1)

        y, x = position(1, i * SAMPLES + dy, height), position(0, j * SAMPLES + dx, width)
        value = bilinear(lambda v, u: X[image[r], c, v, u], height, width, y, x)
        return te.sum(value, axis=[dy, dx]) / SAMPLES**2

    return texc.torch.function(
        [X, image, box], te.compute((rois, channels, BINS, BINS), pooled, "Y")
    )


def reference(x: torch.Tensor, image: torch.Tensor, box: torch.Tensor) -> torch.Tensor:
    shares = (torch.arange(BINS * SAMPLES, dtype=x.dtype) + 0.5) / (BINS * SAMPLES)
    left, top, right, bottom = box.T[..., None, None]
    rows = (top.lerp(bottom, shares[:, None]) - 0.5).clamp(0, x.shape[2] - 1)
    columns = (left.lerp(right, shares) - 0.5).clamp(0, x.shape[3] - 1)
    samples = sampled(x[image], *torch.broadcast_tensors(rows, columns))
    return torch.nn.functional.avg_pool2d(samples, SAMPLES)


if __name__ == "__main__":
    torch.manual_seed(0)  # Rounding could otherwise move a sample across a pixel's centre.
    box = (torch.rand(12, 2, 2) * 9 + 1).cumsum(1).flatten(1)
    compare(roi_align(), reference, torch.randn(2, 20, 21, 25), torch.randint(2, (12,)), box)
