"""Interpolates features from each query's nearest points. No matrix of distances is stored."""

import torch
from checking import compare

import texc as te
import texc.torch

NEIGHBOURS = 8


def interpolation() -> texc.torch.Function:
    n, m, d = te.var("n"), te.var("m"), te.var("d")
    query, point = te.placeholder((n, 3), name="query"), te.placeholder((m, 3), name="point")
    feature = te.placeholder((m, d), name="feature")
    c, k = te.reduce_axis((0, 3), "c"), te.reduce_axis((0, NEIGHBOURS), "k")
    D = te.compute((n, m), lambda i, j: te.sum((query[i, c] - point[j, c]) ** 2, axis=c), "D")
    distance, index = te.ops.topk(D, NEIGHBOURS, largest=False)
    weight = te.ops.softmax(te.ops.negative(distance))
    Y = te.compute((n, d), lambda i, j: te.sum(weight[i, k] * feature[index[i, k], j], axis=k), "Y")
    return texc.torch.function([query, point, feature], Y)


def reference(query: torch.Tensor, point: torch.Tensor, feature: torch.Tensor) -> torch.Tensor:
    distance, index = torch.cdist(query, point).topk(NEIGHBOURS, largest=False)
    return torch.einsum("ik,ikj->ij", (-(distance**2)).softmax(1), feature[index])


if __name__ == "__main__":
    torch.manual_seed(0)  # Rounding could otherwise choose between two points about as near.
    compare(interpolation(), reference, *map(torch.randn, [(200, 3), (1500, 3), (1500, 20)]))
