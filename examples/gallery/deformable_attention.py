"""Each query attends to a few points of its own choice, on each level of a pyramid of features."""

import torch
from bilinear import bilinear, sampled
from checking import compare

import texc as te
import texc.torch


def deformable_attention() -> texc.torch.Function:
    queries, heads, levels, points, d = map(te.var, ("queries", "heads", "levels", "points", "d"))
    value = te.placeholder((te.var("pixels"), heads, d), name="value")  # Level after level.
    shapes = te.placeholder((levels, 2), "int64", "shapes")
    place = te.placeholder((queries, heads, levels, points, 2), name="place")  # From 0 to 1.
    weight = te.placeholder((queries, heads, levels, points), name="weight")
    ends = te.scan((levels,), lambda level: shapes[level, 0] * shapes[level, 1], name="ends")
    level, p = te.reduce_axis((0, levels), "level"), te.reduce_axis((0, points), "p")

    def attended(q: te.Expr, h: te.Expr, c: te.Expr) -> te.Expr:
        height, width = shapes[level, 0], shapes[level, 1]
        start = ends[level] - height * width
        y, x = place[q, h, level, p, 1] * height - 0.5, place[q, h, level, p, 0] * width - 0.5
        sample = bilinear(lambda i, j: value[start + i * width + j, h, c], height, width, y, x)
        return te.sum(weight[q, h, level, p] * sample, axis=[level, p])

    Y = te.compute((queries, heads, d), attended, "Y")
    return texc.torch.function([value, shapes, place, weight], Y)


def reference(*inputs: torch.Tensor) -> torch.Tensor:
    value, shapes, place, weight = inputs
    total = torch.zeros(())
    for level, pixels in enumerate(torch.split(value, shapes.prod(1).tolist())):
        height, width = shapes[level].tolist()
        images = pixels.permute(1, 2, 0).reshape(*value.shape[1:], height, width)
        x, y = place[:, :, level].permute(3, 1, 0, 2)
        samples = sampled(images, y * height - 0.5, x * width - 0.5)
        total = total + torch.einsum("hcqp,qhp->qhc", samples, weight[:, :, level])
    return total


if __name__ == "__main__":
    torch.manual_seed(0)  # Rounding could otherwise move a point across a pixel's centre.
    value, shapes = torch.randn(12 * 16 + 6 * 8, 3, 16), torch.tensor([[12, 16], [6, 8]])
    place, weight = torch.rand(40, 3, 2, 4, 2), torch.rand(40, 3, 2, 4)
    compare(deformable_attention(), reference, value, shapes, place, weight)
