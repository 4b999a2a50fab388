"""A language model of the Llama family, with four-bit weights."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import texc as te
from texc import Tensor, ops

BLOCK = 32  # Weights that share a scale.

Weights = Mapping[str, NDArray[np.float32]]
Config = Mapping[str, Any]


def quantised(weights: NDArray[np.float32]) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """Levels from 0 to 15, two to a byte, and scales. Each block's extreme has the level 0."""
    blocks = weights.reshape(len(weights), -1, BLOCK)
    scale = np.take_along_axis(blocks, abs(blocks).argmax(-1, keepdims=True), -1) / -8
    levels = np.rint(blocks / np.where(scale == 0, 1, scale) + 8).clip(0, 15).astype(np.uint8)
    return (levels[..., ::2] | levels[..., 1::2] << 4).reshape(len(weights), -1), scale[..., 0]


def four_bits(weights: NDArray[np.float32]) -> Tensor:
    levels, scale = map(te.constant, quantised(weights))
    return ops.dequantize(ops.unpack_bits(levels), scale, ops.full((), 8, "uint8"), block=BLOCK)


def eight_bits(x: Tensor) -> Tensor:
    """Rounded activations make each product one of integers."""
    return ops.dequantize(*ops.quantize_blocks(x, block=BLOCK), block=BLOCK)


class Llama:
    """`stored` makes a tensor of a matrix of weights, and `rounded` prepares what it multiplies."""

    def __init__(
        self,
        config: Config,
        weights: Weights,
        stored: Callable[[NDArray[np.float32]], Tensor] = four_bits,
        rounded: Callable[[Tensor], Tensor] = eight_bits,
        capacity: int = 2048,
    ) -> None:
        self.config, self.weights, self.stored, self.rounded = config, weights, stored, rounded
        self.n, self.past = te.var("n"), te.var("past")  # New tokens, and those before them.
        self.features = config["hidden_size"] // config["num_attention_heads"]
        self.cache_shape = (config["num_key_value_heads"], capacity, self.features)
        self.caches: list[Tensor] = []
        self.updates: list[Tensor] = []

        pairs = np.arange(0, self.features, 2) / self.features
        angles = np.arange(capacity)[:, None] * config["rope_theta"] ** -pairs
        self.cos, self.sin = (self.of_new_tokens(np.float32(f(angles))) for f in (np.cos, np.sin))

        tokens = te.placeholder((self.n,), "int64", name="tokens")
        embedding = stored(weights["model.embed_tokens.weight"])
        x = ops.gather(embedding, tokens)
        for layer in range(config["num_hidden_layers"]):
            x = self.layer(x, f"model.layers.{layer}.")
        logits = rounded(self.norm(x[-1:], "model.norm")) @ embedding.T
        program = [tokens, *self.caches], [logits, *self.updates]
        self.read_prompt = te.build(*program, savable=False)
        self.read_token = te.build(*program, savable=False, sizes={"n": 1})

    def of_new_tokens(self, table: NDArray[np.float32]) -> Tensor:
        rows = te.constant(table)
        return te.compute((self.n, rows.shape[1]), lambda t, i: rows[self.past + t, i])

    def norm(self, x: Tensor, name: str) -> Tensor:
        scale = te.constant(self.weights[f"{name}.weight"])
        return ops.rms_norm(x, scale, epsilon=self.config["rms_norm_eps"])

    def linear(self, x: Tensor, name: str) -> Tensor:
        return x @ self.stored(self.weights[f"{name}_proj.weight"]).T

    def layer(self, x: Tensor, name: str) -> Tensor:
        h = self.rounded(self.norm(x, name + "input_layernorm"))
        q, k, v = (
            self.linear(h, f"{name}self_attn.{each}")
            .reshape(self.n, -1, self.features)
            .transpose(1, 0, 2)
            for each in "qkv"
        )
        q, k = (ops.rotary_embedding(each, self.cos, self.sin) for each in (q, k))
        h = self.attend(q, self.remember(k), self.remember(v))
        x = x + self.linear(self.rounded(h), name + "self_attn.o")

        h = self.rounded(self.norm(x, name + "post_attention_layernorm"))
        h = ops.silu(self.linear(h, name + "mlp.gate")) * self.linear(h, name + "mlp.up")
        return x + self.linear(self.rounded(h), name + "mlp.down")

    def remember(self, new: Tensor) -> Tensor:
        """Adds keys or values to a cache that starts as zeros, and gives all that it then holds."""
        cache = te.placeholder(self.cache_shape, name=f"cache{len(self.caches)}")
        h, t, i = (te.reduce_axis((0, extent)) for extent in new.shape)
        filled = te.scatter(cache, (h, self.past + t, i), new[h, t, i], axis=(h, t, i))
        self.caches.append(cache)
        self.updates.append(te.in_place(filled, cache))
        shape = (new.shape[0], 1, self.past + self.n, self.features)
        return te.compute(shape, lambda h, _, t, i: filled[h, t, i])

    def attend(self, q: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """Several heads of queries share each head of keys."""
        q = q.reshape(keys.shape[0], -1, self.n, self.features)
        visible = te.compute((self.n, self.past + self.n), lambda t, u: u <= self.past + t)
        return ops.attention(q, keys, values, visible).transpose(2, 0, 1, 3).reshape(self.n, -1)

    def continuation(self, prompt: Sequence[int]) -> Iterator[int]:
        """The likeliest token each time, until the caches are full."""
        caches = [np.zeros(self.cache_shape, np.float32) for _ in self.caches]
        tokens, past = np.array(prompt), 0
        while past + len(tokens) <= self.cache_shape[1]:
            read = self.read_token if len(tokens) == 1 else self.read_prompt
            logits, *_ = read(tokens, *caches, sizes={"past": past})
            tokens, past = logits.argmax(-1), past + len(tokens)
            yield int(tokens[0])
