"""Random matmul and convolution shapes, which show whether the scheduler's rules are general."""

import math
from collections.abc import Callable
from random import Random

from row import Row

# Keeps a call under about 50 ms.
MOST_MULTIPLY_ADDS = 3e9


def between(random: Random, low: int, high: int) -> int:
    """Uniform in the logarithm."""
    return round(math.exp(random.uniform(math.log(low), math.log(high))))


def prime(random: Random, low: int, high: int) -> int:
    while True:
        n = between(random, low, high)
        if all(n % divisor for divisor in range(2, math.isqrt(n) + 1)):
            return n


def matmul(random: Random, extents: list[int]) -> Row:
    random.shuffle(extents)
    transposed = {name: 1 for name in ("transpose_a", "transpose_b") if random.random() < 0.35}
    a_shape, a_index = ("l, n", "k, i") if "transpose_a" in transposed else ("n, l", "i, k")
    b_shape, b_index = ("m, l", "j, k") if "transpose_b" in transposed else ("l, m", "k, j")
    source = f"""\
placeholder A: float32[{a_shape}]
placeholder B: float32[{b_shape}]
reduce_axis k: 0..l
compute C[i: n, j: m] = sum(A[{a_index}] * B[{b_index}], axis=k)
output C
"""
    return Row(
        "shapes", "matmul", dict(zip("nlm", extents, strict=True)), transposed, source=source
    )


def conv(random: Random, cin: int, cout: int, side: int, taps: int) -> Row:
    stride = random.choice((1, 1, 2))
    pad = random.choice((0, taps // 2, taps // 2))
    batch = random.choice((1, 1, 2, 8))
    while batch > 1 and batch * cin * cout * (side * taps / stride) ** 2 > MOST_MULTIPLY_ADDS:
        batch //= 2
    padding = f"""\
compute P[b: batch, c: cin, y: h + {2 * pad}, x: w + {2 * pad}] = select(
    y >= {pad} and y < h + {pad} and x >= {pad} and x < w + {pad}, X[b, c, y - {pad}, x - {pad}], 0)
"""
    height, width = (f"({size} + {2 * pad} - {taps}) // {stride} + 1" for size in "hw")
    source = f"""\
placeholder X: float32[batch, cin, h, w]
placeholder W: float32[cout, cin, {taps}, {taps}]
{padding if pad else ""}reduce_axis rc: 0..cin
reduce_axis ry: 0..{taps}
reduce_axis rx: 0..{taps}
compute Y[b: batch, o: cout, y: {height}, x: {width}] = sum(
    {"P" if pad else "X"}[b, rc, {stride} * y + ry, {stride} * x + rx] * W[o, rc, ry, rx],
    axis=(rc, ry, rx))
output Y
"""
    sizes = {"batch": batch, "cin": cin, "cout": cout, "h": side, "w": side}
    attributes = {"taps": taps, "stride": stride, "pad": pad}
    return Row("shapes", "conv", sizes, attributes, source=source)


def skinny_matmul(r: Random) -> Row:
    return matmul(r, [between(r, 1, 16), between(r, 256, 4096), between(r, 256, 4096)])


def needle_matmul(r: Random) -> Row:
    return matmul(r, [between(r, 2, 48), between(r, 2, 48), between(r, 4096, 65536)])


def prime_matmul(r: Random) -> Row:
    return matmul(r, [prime(r, 50, 1000) for _ in range(3)])


def tiny_matmul(r: Random) -> Row:
    return matmul(r, [between(r, 3, 48) for _ in range(3)])


def large_matmul(r: Random) -> Row:
    return matmul(r, [64 * between(r, 8, 32), between(r, 512, 2048), between(r, 512, 1024)])


def first_layer_conv(r: Random) -> Row:
    return conv(r, 3, 8 * between(r, 2, 8), between(r, 64, 224), r.choice((3, 5, 7)))


def pointwise_conv(r: Random) -> Row:
    return conv(r, 16 * between(r, 2, 32), 16 * between(r, 2, 32), r.choice((7, 14, 28, 56)), 1)


def prime_conv(r: Random) -> Row:
    return conv(r, prime(r, 5, 100), prime(r, 5, 100), prime(r, 11, 60), r.choice((3, 5)))


def tiny_conv(r: Random) -> Row:
    return conv(r, between(r, 2, 16), between(r, 2, 16), between(r, 5, 12), 3)


def large_conv(r: Random) -> Row:
    return conv(r, 32 * between(r, 2, 12), 32 * between(r, 2, 12), r.choice((7, 14, 28, 40)), 3)


# Each kind, with how many shapes it contributes.
KINDS: dict[Callable[[Random], Row], int] = {
    skinny_matmul: 5,
    needle_matmul: 3,
    prime_matmul: 4,
    tiny_matmul: 3,
    large_matmul: 3,
    first_layer_conv: 2,
    pointwise_conv: 3,
    prime_conv: 3,
    tiny_conv: 1,
    large_conv: 3,
}


def random_shapes(seed: int) -> list[Row]:
    random = Random(seed)
    return [draw(random) for draw, count in KINDS.items() for _ in range(count)]
