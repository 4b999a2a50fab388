"""A whole model: a transformer's encoder with seeded weights, for texc and for PyTorch."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
import torch.nn.functional as nn
from peers import Call
from row import Array
from torch import Tensor

from gpu.gpu_row import GpuRow

# The feed-forward part is this many times as wide as the model.
EXPANSION = 4
# A layer reads x{i} and leaves x{next}.
LAYER = """
let q{i} = transpose(reshape(add(matmul(x{i}, query{i}), query_bias{i}), {split}), [0, 2, 1, 3])
let k{i} = transpose(reshape(add(matmul(x{i}, key{i}), key_bias{i}), {split}), [0, 2, 1, 3])
let v{i} = transpose(reshape(add(matmul(x{i}, value{i}), value_bias{i}), {split}), [0, 2, 1, 3])
let a{i} = reshape(transpose(attention(q{i}, k{i}, v{i}), [0, 2, 1, 3]), [batch, n, {width}])
let y{i} = layer_norm(add(x{i}, add(matmul(a{i}, mix{i}), mix_bias{i})), gain{i}, shift{i})
let h{i} = gelu(add(matmul(y{i}, up{i}), up_bias{i}))
let x{next} = layer_norm(add(y{i}, add(matmul(h{i}, down{i}), down_bias{i})), gain{i}, shift{i})
"""


def forward(x: Tensor, weights: dict[str, Tensor], layers: int, heads: int) -> Tensor:
    def dense(x: Tensor, name: str, i: int) -> Tensor:
        return nn.linear(x, weights[f"{name}{i}"].T, weights[f"{name}_bias{i}"])

    def norm(x: Tensor, i: int) -> Tensor:
        return nn.layer_norm(x, x.shape[-1:], weights[f"gain{i}"], weights[f"shift{i}"])

    for i in range(layers):
        q, k, v = (
            dense(x, name, i).unflatten(2, (heads, -1)).transpose(1, 2)
            for name in ("query", "key", "value")
        )
        attended = nn.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)
        y = norm(x + dense(attended, "mix", i), i)
        x = norm(y + dense(nn.gelu(dense(y, "up", i)), "down", i), i)
    return x


@dataclass(frozen=True)
class EncoderRow(GpuRow):
    """Its sizes are `batch` and `n`, and its attributes `layers`, `heads` and `width`."""

    @property
    def program(self) -> str:
        layers, heads, width = (self.attributes[name] for name in ("layers", "heads", "width"))
        text = f"placeholder x0: {self.dtype}[batch, n, {width}]\n"
        for name, shape in self._shapes().items():
            text += f'constant {name}: {self.dtype}{list(shape)} = load("weights.npz")\n'
        split = f"[batch, n, {heads}, {width // heads}]"
        text += "".join(
            LAYER.format(i=i, next=i + 1, width=width, split=split) for i in range(layers)
        )
        return f"{text}output x{layers}\n"

    @property
    def tolerance(self) -> float:
        """The roundings of the layers add up, as a random walk does."""
        return super().tolerance * math.sqrt(self.attributes["layers"])

    def weights(self) -> dict[str, Array]:
        """Their scale keeps the values of every layer near 1."""
        random = np.random.default_rng(1)
        weights = {}
        for name, shape in self._shapes().items():
            values = random.standard_normal(shape, np.float32) / shape[0] ** 0.5
            weights[name] = (values + name.startswith("gain")).astype(self.dtype)
        return weights

    def pytorch_calls(self, inputs: dict[str, Array], device: str) -> list[Call]:
        x = torch.from_numpy(inputs["x0"]).to(device)
        weights = {name: torch.from_numpy(w).to(device) for name, w in self.weights().items()}
        return [partial(forward, x, weights, self.attributes["layers"], self.attributes["heads"])]

    def _shapes(self) -> dict[str, tuple[int, ...]]:
        width = self.attributes["width"]
        matrices = dict.fromkeys(("query", "key", "value", "mix"), (width, width))
        matrices |= {"up": (width, EXPANSION * width), "down": (EXPANSION * width, width)}
        layer: dict[str, tuple[int, ...]] = {**matrices, "gain": (width,), "shift": (width,)}
        layer |= {f"{name}_bias": shape[1:] for name, shape in matrices.items()}
        layers = range(self.attributes["layers"])
        return {f"{name}{i}": shape for i in layers for name, shape in layer.items()}
