"""Draws a language model's next token from its k likeliest, in one kernel, given a seed."""

import numpy as np

import texc as te

K = 5


def sampler() -> te.Kernel:
    batch = te.var("batch")
    logits = te.placeholder((batch, te.var("words")), name="logits")
    temperature, seed = te.placeholder((), name="temperature"), te.placeholder((), "int64", "seed")
    best, word = te.ops.topk(logits, K)
    k = te.reduce_axis((0, K), "k")

    def draw(b: te.Expr) -> te.Expr:
        # With Gumbel's noise, each logit is the greatest as often as its softmax says.
        noise = -te.log(-te.log(te.random_uniform(seed[()], b * K + k)))
        return word[b, te.argmax(best[b, k] / temperature[()] + noise, axis=k)]

    return te.build([logits, temperature, seed], te.compute((batch,), draw, "token"))


def probabilities(logits: np.ndarray, temperature: float) -> np.ndarray:
    weights = np.exp(logits / temperature) * (logits >= np.sort(logits)[-K])
    return np.asarray(weights / weights.sum())


if __name__ == "__main__":
    logits = np.random.default_rng(0).standard_normal(300, np.float32)
    tokens = sampler()(np.tile(logits, (40_000, 1)), 0.7, 2024)
    shares, expected = np.bincount(tokens, minlength=300) / len(tokens), probabilities(logits, 0.7)
    np.testing.assert_allclose(shares, expected, rtol=0.05)
    print("The frequencies match.")
