"""Random programs of the kinds that users write, for finding the slow cases."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from shapes import between

# The plain loops are timed too, so no program takes more steps or has a larger tensor than this.
MOST_STEPS = 3e8
MOST_ELEMENTS = 8e6

FLOATS = ["float32"] * 7 + ["float64", "float16", "bfloat16"]
NUMBERS = [*FLOATS, "int32", "int64", "int16", "uint8"]


@dataclass(frozen=True)
class Program:
    kind: str
    text: str
    sizes: dict[str, int]
    dynamic: bool = False

    @property
    def name(self) -> str:
        sizes = [f"{name}={value}" for name, value in self.sizes.items()]
        return " ".join([self.kind, *sizes, *(["dynamic"] if self.dynamic else [])])


def extent(r: Random, low: int, high: int) -> int:
    """Half of them are round, as in networks."""
    n = between(r, low, high)
    unit = 1 << max(n.bit_length() - 2, 0)
    return n if r.random() < 0.5 else max(n // unit * unit, low)


def extents(r: Random, tensors: list[str], **ranges: tuple[int, int]) -> dict[str, int]:
    """Sizes within the limits. Each of `tensors` lists the sizes in the shape of one."""
    while True:
        sizes = {name: extent(r, *bounds) for name, bounds in ranges.items()}
        largest = max(math.prod(sizes[name] for name in tensor.split()) for tensor in tensors)
        if math.prod(sizes.values()) <= MOST_STEPS and largest <= MOST_ELEMENTS:
            return sizes


def shuffled(r: Random, axes: str, chance: float) -> list[str]:
    order = axes.split()
    if r.random() < chance:
        r.shuffle(order)
    return order


def shape(axes: list[str]) -> str:
    """Each axis runs through the size that has its name in capitals."""
    return ", ".join(axis.upper() for axis in axes)


def ranges(axes: list[str]) -> str:
    return ", ".join(f"{axis}: {axis.upper()}" for axis in axes)


def contraction(r: Random) -> Program:
    batch = r.choice(["", "", "b "])
    a, b, c = (shuffled(r, batch + axes, 0.5) for axes in ("i k", "k j", "i j"))
    limits = {"B": (2, 64)} if batch else {}
    limits |= {"I": (1, 2048), "J": (1, 2048), "K": (2, 4096)}
    sizes = extents(r, [" ".join(axes).upper() for axes in (a, b, c)], **limits)
    dtype = r.choice([*FLOATS, "int32", "int8"])
    x, y = f"X[{', '.join(a)}]", f"W[{', '.join(b)}]"
    if dtype == "int8":
        x, y = f"int32({x})", f"int32({y})"
    total = r.choice([f"sum({x} * {y}"] * 4 + [f"sum(abs({x} - {y})", f"min({x} + {y}"])
    epilogue = r.choice(["{}", "{}", "maximum({}, 0)"])
    text = f"""\
placeholder X: {dtype}[{shape(a)}]
placeholder W: {dtype}[{shape(b)}]
compute Y[{ranges(c)}] = {epilogue.format(f"{total}, axis=k: 0..K)")}
output Y
"""
    layout = "{},{}->{}".format(*map("".join, (a, b, c)))
    return Program(f"contraction {layout} {total[:3]} {dtype}", text, sizes)


def window(r: Random) -> Program:
    kind = r.choice(["convolution", "convolution", "depthwise", "pool"])
    taps, stride = (
        r.choice([1, 3, 3, 5] if kind == "convolution" else [2, 3, 5]),
        r.choice([1, 1, 2]),
    )
    channels_last = r.random() < 0.4
    limits = {"B": (1, 4), "C": (1, 128), "H": (4, 128)}
    limits |= {"O": (2, 128)} if kind == "convolution" else {}
    while True:
        sizes = extents(r, ["B C H H"], **limits)
        if math.prod(sizes.values()) * sizes["H"] * taps**2 <= MOST_STEPS:
            break

    def image(channel: str, y: str, x: str, batch: str = "b") -> str:
        return ", ".join([batch, y, x, channel] if channels_last else [batch, channel, y, x])

    dtype = r.choice(NUMBERS if kind == "pool" else FLOATS)
    side = f"{stride} * H + {taps - stride}"
    x = f"X[{image('c', f'{stride} * y + u', f'{stride} * x + v')}]"
    axes = f"u: 0..{taps}, v: 0..{taps}"
    weights, body = "", f"max({x}, axis=({axes}))"
    if kind != "pool":
        index = ["u", "v", "c", "o"] if channels_last else ["o", "c", "u", "v"]
        index = [axis for axis in index if axis != "o" or kind == "convolution"]
        sides = ", ".join(str(taps) if axis in "uv" else axis.upper() for axis in index)
        weights = f"placeholder W: {dtype}[{sides}]\n"
        axes += ", c: 0..C" if kind == "convolution" else ""
        body = f"sum({x} * W[{', '.join(index)}], axis=({axes}))"
    channel = "o: O" if kind == "convolution" else "c: C"
    text = f"""\
placeholder X: {dtype}[{image("C", side, side, "B")}]
{weights}compute Y[{image(channel, "y: H", "x: H", "b: B")}] = {body}
output Y
"""
    layout = "nhwc" if channels_last else "nchw"
    return Program(f"{kind} {layout} {taps}x{taps}/{stride} {dtype}", text, sizes)


def stencil(r: Random) -> Program:
    dtype = r.choice(["float32", "float32", "float64", "int32", "uint16"])
    reach = r.choice([1, 2])
    taps = range(2 * reach + 1)
    text = f"""\
placeholder X: {dtype}[H, W]
compute R[y: H, x: W] = {" + ".join(f"X[y, clamp(x + {t - reach}, 0, W - 1)]" for t in taps)}
compute Y[y: H - {2 * reach}, x: W] = {" + ".join(f"R[y + {t}, x] * {t + 2}" for t in taps)}
output Y
"""
    return Program(
        f"stencil {len(taps)} {dtype}", text, extents(r, ["H W"], H=(8, 2048), W=(8, 2048))
    )


def rows(r: Random) -> Program:
    """Reductions along any axis, and what is normalised by them."""
    axes = shuffled(r, r.choice(["i k", "i k", "i j k"]), 0.6)
    kept = [axis for axis in axes if axis != "k"]
    limits = {axis.upper(): (2, 8192 if len(axes) == 2 else 512) for axis in sorted(axes)}
    kind = r.choice(["sum", "max", "argmax", "softmax", "norm", "rms", "scan"])
    dtype = r.choice(NUMBERS if kind in ("sum", "max", "argmax") else FLOATS)
    x, at, over = f"X[{', '.join(axes)}]", ", ".join(kept), "axis=k: 0..K"
    each, all_ = f"[{ranges(kept)}]", f"[{ranges(axes)}]"
    body = {
        "softmax": f"compute M{each} = max({x}, {over})\n"
        f"compute S{each} = sum(exp({x} - M[{at}]), {over})\n"
        f"compute Y{all_} = exp({x} - M[{at}]) / S[{at}]",
        "norm": f"compute M{each} = sum({x}, {over}) / {dtype}(K)\n"
        f"compute V{each} = sum(({x} - M[{at}]) * ({x} - M[{at}]), {over})\n"
        f"compute Y{all_} = ({x} - M[{at}]) * rsqrt(V[{at}] + 0.001)",
        "rms": f"compute S{each} = rsqrt(sum({x} * {x}, {over}) + 0.001)\n"
        f"compute Y{all_} = {x} * S[{at}]",
        "scan": f"scan Y{all_} = sum({x}, axis=k)",
    }.get(kind, f"compute Y{each} = {kind}({x}, {over})")
    text = f"placeholder X: {dtype}[{shape(axes)}]\n{body}\noutput Y\n"
    return Program(
        f"{kind} {''.join(axes)} {dtype}", text, extents(r, [" ".join(limits)], **limits)
    )


def elementwise(r: Random) -> Program:
    axes = r.choice(["i j", "i j k"])
    result, first = axes.split(), shuffled(r, axes, 0.5)
    second = [axis for axis in result if r.random() < 0.6] or result[:1]
    limits = {axis.upper(): (2, 4096 if len(result) == 2 else 256) for axis in result}
    dtype = r.choice(NUMBERS)
    x, y = f"X[{', '.join(first)}]", f"W[{', '.join(second)}]"
    bodies = [f"{x} + {y}", f"maximum({x} * {y}, 1)", f"select({x} > {y}, {x}, 0)"]
    if dtype in FLOATS:
        bodies += [f"tanh({x}) * {y}", f"{x} / (1 + exp(-{x} - {y}))"]
    text = f"""\
placeholder X: {dtype}[{shape(first)}]
placeholder W: {dtype}[{shape(second)}]
compute Y[{ranges(result)}] = {r.choice(bodies)}
output Y
"""
    layout = "{},{}->{}".format(*map("".join, (first, second, result)))
    return Program(f"map {layout} {dtype}", text, extents(r, [" ".join(limits)], **limits))


def gather(r: Random) -> Program:
    dtype = r.choice(FLOATS[:8])
    table = f"placeholder T: {dtype}[R, D]\n"
    bag = "placeholder ids: int32[N, K]\n"
    kind, body = r.choice(
        [
            ("lookup", "placeholder ids: int64[N]\ncompute Y[i: N, j: D] = T[ids[i], j] * 2"),
            ("bag", f"{bag}compute Y[i: N, j: D] = sum(T[ids[i, k], j], axis=k: 0..K)"),
            (
                "edge scores",
                f"{bag}placeholder Q: {dtype}[N, D]\n"
                "compute Y[i: N, k: K] = sum(Q[i, j] * T[ids[i, k], j], axis=j: 0..D)",
            ),
            (
                "scatter",
                f"placeholder ids: int32[N]\nplaceholder X: {dtype}[N, D]\n"
                "scatter Y[ids[i], j] = sum(X[i, j], axis=(i: 0..N, j: 0..D), initial=T)",
            ),
        ]
    )
    sizes = extents(
        r, ["N D"], N=(16, 65536), D=(1, 512), **({"K": (2, 32)} if bag in body else {})
    )
    sizes["R"] = extent(r, 16, int(MOST_ELEMENTS / 4) // sizes["D"])
    return Program(f"{kind} {dtype}", f"{table}{body}\noutput Y\n", sizes)


def masked(r: Random) -> Program:
    """Products and attention under a mask."""
    name, mask = r.choice(
        [("causal", "j <= i"), ("band", "j <= i and j > i - 32"), ("padded", "keep[j]")]
    )
    declarations = "".join(f"placeholder {x}: float32[B, N, D]\n" for x in "QKV")
    declarations += "placeholder keep: bool[N]\n" if name == "padded" else ""
    score = "sum(Q[b, i, c] * K[b, j, c], axis=c: 0..D)"
    kind = r.choice(["attention", "linear attention"])
    weights = f"compute E[b: B, i: N, j: N] = select({mask}, {score}, 0)\n"
    scale = ""
    if kind == "attention":
        weights = f"""\
compute S[b: B, i: N, j: N] = select({mask}, {score}, -1e30)
compute M[b: B, i: N] = max(S[b, i, j], axis=j: 0..N)
compute E[b: B, i: N, j: N] = exp(S[b, i, j] - M[b, i])
compute T[b: B, i: N] = sum(E[b, i, j], axis=j: 0..N)
"""
        scale = " / T[b, i]"
    text = f"""{declarations}{weights}\
compute Y[b: B, i: N, c: D] = sum(E[b, i, j] * V[b, j, c], axis=j: 0..N){scale}
output Y
"""
    while True:
        sizes = extents(r, ["B N N"], B=(1, 32), N=(8, 1024), D=(8, 128))
        if 2 * math.prod(sizes.values()) * sizes["N"] <= MOST_STEPS:
            return Program(f"{name} {kind}", text, sizes)


# Each kind, with how often it is drawn.
KINDS: dict[Callable[[Random], Program], int] = {
    contraction: 5,
    window: 4,
    stencil: 1,
    rows: 5,
    elementwise: 2,
    gather: 2,
    masked: 1,
}


def draw(seed: int, number: int) -> Program:
    """One in four has symbolic sizes."""
    r = Random(f"{seed} {number}")
    (kind,) = r.choices(list(KINDS), list(KINDS.values()))
    program = kind(r)
    return Program(program.kind, program.text, program.sizes, dynamic=r.random() < 0.25)
