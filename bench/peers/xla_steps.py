"""JAX's spellings of the recurrences, on `lax.scan`."""

from typing import Any

import jax.numpy as jnp
from jax import Array, lax, nn

from peers import Spellings

Pair = tuple[Array, Array]
NEVER = -1e30  # The logarithm of a probability of 0.


def selective_scan(x: Array, step: Array, a: Array, b: Array, c: Array) -> Array:
    def advance(h: Array, now: tuple[Array, ...]) -> Pair:
        x, step, b, c = now
        h = h * jnp.exp(step[:, None] * a) + (step * x)[:, None] * b
        return h, (h * c).sum(1)

    return lax.scan(advance, jnp.zeros_like(a), (x, step, b, c))[1]


def biquad(x: Array) -> Array:
    def advance(delayed: Pair, x: Array) -> tuple[Pair, Array]:
        y = 0.0675 * x + delayed[0]
        return (0.135 * x + 1.143 * y + delayed[1], 0.0675 * x - 0.4128 * y), y

    return lax.scan(advance, (jnp.zeros(len(x)),) * 2, x.T)[1].T


def gru(x: Array, w: Array, r: Array, bias: Array) -> Array:
    of_input, of_state = jnp.split(bias, 2)

    def advance(h: Array, inflow: Array) -> Pair:
        new, old = jnp.split(inflow, 3, 1), jnp.split(h @ r.T + of_state, 3, 1)
        fresh = jnp.tanh(new[2] + nn.sigmoid(new[0] + old[0]) * old[2])
        h = fresh + nn.sigmoid(new[1] + old[1]) * (h - fresh)
        return h, h

    return lax.scan(advance, jnp.zeros((x.shape[1], r.shape[1])), x @ w.T + of_input)[1]


def lstm(x: Array, w: Array, r: Array, bias: Array) -> Array:
    def advance(state: Pair, inflow: Array) -> tuple[Pair, Array]:
        taken, kept, fresh, shown = jnp.split(inflow + state[0] @ r.T, 4, 1)
        cell = nn.sigmoid(kept) * state[1] + nn.sigmoid(taken) * jnp.tanh(fresh)
        h = nn.sigmoid(shown) * jnp.tanh(cell)
        return (h, cell), h

    zeros = jnp.zeros((x.shape[1], r.shape[1]))
    return lax.scan(advance, (zeros, zeros), x @ w.T + bias.reshape(2, -1).sum(0))[1]


def viterbi(emission: Array, transition: Array) -> Array:
    def advance(score: Array, emitted: Array) -> Pair:
        return (score[:, None] + transition).max(0) + emitted, score

    def retreat(state: Array, score: Array) -> Pair:
        before = (score + transition[:, state]).argmax()
        return before, before

    last, scores = lax.scan(advance, emission[0], emission[1:])
    return jnp.append(lax.scan(retreat, last.argmax(), scores, reverse=True)[1], last.argmax())


def time_warping(x: Array, y: Array) -> Array:
    """Along the anti-diagonals, whose cells are independent."""
    n, m = x.shape[1], y.shape[1]
    others = jnp.pad(y.T[::-1], ((n - 1, n - 1), (0, 0)), constant_values=-NEVER)
    edge = jnp.full((1, len(x)), -NEVER)

    def advance(last: Pair, start: Array) -> tuple[Pair, None]:
        cost = jnp.abs(x.T - lax.dynamic_slice_in_dim(others, start, n))
        best = jnp.minimum(jnp.minimum(last[0][:-1], last[1][:-1]), last[1][1:])
        return (last[1], jnp.concatenate([edge, cost + best])), None

    far = jnp.tile(edge, (n + 1, 1))
    return lax.scan(advance, (far.at[0].set(0), far), jnp.arange(n + m - 1)[::-1])[0][1][-1]


def ctc(log_p: Array, label: Array) -> Array:
    symbol = jnp.zeros((len(label), 2 * label.shape[1] + 1), int).at[:, 1::2].set(label + 1)
    may_skip = symbol != jnp.roll(symbol, 2, 1)

    def advance(alpha: Array, emitted: Array) -> tuple[Array, None]:
        padded = jnp.pad(alpha, ((0, 0), (2, 0)), constant_values=NEVER)
        ways = jnp.stack([alpha, padded[:, 1:-1], jnp.where(may_skip, padded[:, :-2], NEVER)])
        return nn.logsumexp(ways, 0) + jnp.take_along_axis(emitted, symbol, 1), None

    alpha = lax.scan(advance, jnp.full(symbol.shape, NEVER).at[:, 0].set(0), log_p)[0]
    return -jnp.logaddexp(alpha[:, -1], alpha[:, -2])


def oscillators(x0: Array, v0: Array, n: int) -> Array:
    def slope(state: Pair, towards: Pair, length: float) -> Pair:
        x, v = (s + length * d for s, d in zip(state, towards, strict=True))
        return v, (1 - x * x) * v - x

    def advance(state: Pair, _: None) -> tuple[Any, None]:
        slopes = [slope(state, state, 0)]
        for length in (0.005, 0.005, 0.01):
            slopes.append(slope(state, slopes[-1], length))
        parts = zip(state, *slopes, strict=True)
        return tuple(s + 0.01 / 6 * (a + 2 * (b + c) + d) for s, a, b, c, d in parts), None

    return lax.scan(advance, (x0, v0), length=n)[0][0]


STEP_SPELLINGS: Spellings = {
    "selective_scan": [selective_scan],
    "biquad": [biquad],
    "gru": [gru],
    "lstm": [lstm],
    "viterbi": [viterbi],
    "time_warping": [time_warping],
    "ctc": [ctc],
    "oscillators": [oscillators],
    "top_k": [lambda logits: lax.top_k(logits, 50)],
}
