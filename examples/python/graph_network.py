"""Trains a small graph network twice: with a texc message-passing layer, and in plain PyTorch.

The layer gathers each edge's source, multiplies by the edge's learned weight, and scatters to its
target. texc does that in one pass, forward and backward, and never stores a row for each edge.
"""

import argparse
import statistics
import time
from collections.abc import Callable

import torch

import texc as te
import texc.torch

Layer = Callable[..., torch.Tensor]
CLASSES = 8
WIDTH = 64


def texc_layer() -> Layer:
    nodes, edges = te.var("nodes"), te.var("edges")
    x = te.placeholder((nodes, WIDTH), name="x")
    weight = te.placeholder((edges,), name="weight")
    source = te.placeholder((edges,), "int64", name="source")
    target = te.placeholder((edges,), "int64", name="target")
    e, j = te.reduce_axis((0, edges), "e"), te.reduce_axis((0, WIDTH), "j")
    y = te.scatter(x, (target[e], j), weight[e] * x[source[e], j], axis=(e, j), name="y")
    return te.torch.function([x, weight, source, target], y)


def pytorch_layer(
    x: torch.Tensor, weight: torch.Tensor, source: torch.Tensor, target: torch.Tensor
) -> torch.Tensor:
    return x.index_add(0, target, weight[:, None] * x.index_select(0, source))


class Graph:
    """Nodes with noisy signs of their class, and edges of which most join nodes of one class."""

    def __init__(self, nodes: int, edges: int) -> None:
        self.labels = torch.arange(nodes) % CLASSES
        self.features = torch.randn(nodes, WIDTH) + torch.eye(CLASSES, WIDTH)[self.labels]
        self.source = torch.randint(nodes, (edges,))
        alike = torch.randint(nodes // CLASSES, (edges,)) * CLASSES + self.labels[self.source]
        self.target = torch.where(torch.rand(edges) < 0.7, alike, torch.randint(nodes, (edges,)))


def trainer(graph: Graph, layer: Layer) -> Callable[[], float]:
    """Returns a function that takes one step of training, and gives the loss."""
    torch.manual_seed(1)
    hidden = torch.nn.ModuleList(torch.nn.Linear(WIDTH, WIDTH) for _ in range(2))
    head = torch.nn.Linear(WIDTH, CLASSES)
    gates = torch.full(graph.source.shape, -2.0, requires_grad=True)
    optimizer = torch.optim.Adam([*hidden.parameters(), *head.parameters(), gates], lr=0.003)

    def step() -> float:
        optimizer.zero_grad()
        x, weight = graph.features, gates.sigmoid()
        for linear in hidden:
            x = layer(linear(x), weight, graph.source, graph.target).relu()
        loss = torch.nn.functional.cross_entropy(head(x), graph.labels)
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=5000)
    parser.add_argument("--edges", type=int, default=50000)
    parser.add_argument("--steps", type=int, default=40)
    options = parser.parse_args()

    torch.manual_seed(0)
    graph = Graph(options.nodes, options.edges)
    steps = {"texc": trainer(graph, texc_layer()), "PyTorch": trainer(graph, pytorch_layer)}
    losses: dict[str, list[float]] = {name: [] for name in steps}
    seconds: dict[str, list[float]] = {name: [] for name in steps}
    for _ in range(options.steps):
        for name, step in steps.items():
            start = time.perf_counter()
            losses[name].append(step())
            seconds[name].append(time.perf_counter() - start)

    ms = {name: 1000 * statistics.median(times) for name, times in seconds.items()}
    for name, loss in losses.items():
        print(f"{name:8} loss {loss[0]:.5f} -> {loss[-1]:.5f}, {ms[name]:.1f} ms a step")
    torch.testing.assert_close(losses["texc"], losses["PyTorch"], rtol=1e-3, atol=0)
    print(f"The losses match, and texc's step is {ms['PyTorch'] / ms['texc']:.2f} times as fast.")


if __name__ == "__main__":
    main()
