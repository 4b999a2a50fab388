"""Families of `.te` programs that grow with a count."""

from collections.abc import Callable
from dataclasses import dataclass

MATRIX = "placeholder T0: float32[n, m]\n"


@dataclass(frozen=True)
class Family:
    text: Callable[[int], str]
    count: int = 5000
    """The size that is reported. A tenth of it is timed too."""
    flags: tuple[str, ...] = ("--size", "n=64", "m=64")


def chain(head: str, stage: Callable[[int, str], str], tail: str = "") -> Callable[[int], str]:
    """`stage(s, P)` defines T<s> from the tensor P before it."""

    def text(count: int) -> str:
        stages = "\n".join(stage(s, f"T{s - 1}") for s in range(1, count + 1))
        return f"{head}{stages}\n{tail.format(f'T{count}') or f'output T{count}'}\n"

    return text


def each(value: str) -> Callable[[int, str], str]:
    """Stages over n x m. In `value`, {P} is the stage before, and {s} this one's number."""
    return lambda s, before: f"compute T{s}[i: n, j: m] = " + value.format(P=before, s=s)


def layer(width: Callable[[int], int]) -> Callable[[int, str], str]:
    """A product with weights of its own."""
    return lambda s, before: (
        f"placeholder W{s}: float32[{width(s - 1)}, {width(s)}]\n"
        f"compute T{s}[i: n, j: {width(s)}] = "
        f"sum({before}[i, k] * W{s}[k, j], axis=k: 0..{width(s - 1)})"
    )


def long_sum(count: int) -> str:
    terms = " + ".join(f"X[i + {t}] * {t + 0.5}" for t in range(count))
    return f"placeholder X: float32[n + {count}]\ncompute Y[i: n] = {terms}\noutput Y\n"


def sum_of_inputs(count: int) -> str:
    inputs = "".join(f"placeholder X{t}: float32[n]\n" for t in range(count))
    terms = " + ".join(f"X{t}[i]" for t in range(count))
    return f"{inputs}compute Y[i: n] = {terms}\noutput Y\n"


def recurrence(s: int, before: str) -> str:
    return (
        f"state T{s}: float32[n, m]\n"
        f"compute T{s}[i: n, j: m] = {before}[i, j] + select(i > 0, T{s}[i - 1, j] / 2, 0)"
    )


def coupled_states(count: int) -> str:
    """One recurrence, in which each state reads the last step of the one before."""
    states = "".join(f"state T{s}: float32[n, m]\n" for s in range(1, count + 1))
    step = "T0[i, j] + select(i > 0, T{}[i - 1, j] / 2, 0)"
    stages = "".join(
        f"compute T{s}[i: n, j: m] = {step.format(s - 1 or count)}\n" for s in range(1, count + 1)
    )
    return f"{MATRIX}{states}{stages}output T1\n"


def fan_out(count: int) -> str:
    stage = each("T0[i, j] + 1")
    return MATRIX + "".join(f"{stage(s, '')}\noutput T{s}\n" for s in range(1, count + 1))


def joined(count: int) -> str:
    stages = "".join(each("T0[i, j] + {s}")(s, "") + "\n" for s in range(1, count + 1))
    parts = ", ".join(f"T{s}" for s in range(1, count + 1))
    return f"{MATRIX}{stages}let Y = concat({parts})\noutput Y\n"


STENCIL = "({P}[i, maximum(j - 1, 0)] + {P}[i, j] + {P}[i, minimum(j + 1, m - 1)]) / 3"
CENTRED = "{P}[i, j] - sum({P}[i, k], axis=k: 0..m) / 64"
ROWS = ("--size", "n=64")
SYMBOLIC = ("--dynamic", "--size", "n=64", "m=64")

FAMILIES = {
    "elementwise": Family(chain(MATRIX, each("{P}[i, j] * 0.5 + {s}"))),
    "functions": Family(chain(MATRIX, each("tanh({P}[i, j]) + {s}"))),
    "operators": Family(chain(MATRIX, lambda s, before: f"let T{s} = softmax({before})")),
    "three reads": Family(chain(MATRIX, each("{P}[i, j] * {P}[i, j] - {P}[i, j]")), 60),
    "three neighbours": Family(chain(MATRIX, each(STENCIL)), 60),
    "stencils": Family(chain(MATRIX, each(STENCIL))),
    "distinct stencils": Family(chain(MATRIX, each(STENCIL + " + {s}"))),
    "shrinking": Family(
        chain(
            "placeholder T0: float32[n]\n",
            lambda s, before: f"compute T{s}[i: n - {s}] = {before}[i] * {before}[i + 1]",
        ),
        flags=("--size", "n=8000"),
    ),
    "transposes": Family(chain(MATRIX, each("{P}[j, i] + 1"))),
    "reductions": Family(chain(MATRIX, each(CENTRED))),
    "gathers": Family(chain(MATRIX + "placeholder I: int32[n]\n", each("{P}[I[i], j] + 1"))),
    "scatters": Family(
        chain(
            MATRIX + "placeholder I: int32[n]\n",
            lambda s, before: (
                f"scatter T{s}[I[e], j] = sum(T0[e, j], axis=(e: 0..n, j: 0..m), initial={before})"
            ),
        )
    ),
    "scans": Family(
        chain(MATRIX, lambda s, before: f"scan T{s}[i: n, j: m] = max({before}[i, j], axis=j)")
    ),
    "sorts": Family(chain(MATRIX, lambda s, before: f"let T{s} = sort({before}, axis={s % 2})")),
    "recurrences": Family(chain(MATRIX, recurrence)),
    "states": Family(coupled_states, 500),
    "sizes from data": Family(
        chain(
            "placeholder T0: float32[n]\n",
            lambda s, before: f"let T{s} = compress({before}, cast({before}, bool))",
        ),
        100,
        ROWS,
    ),
    "matmuls": Family(chain("placeholder T0: float32[n, 32]\n", layer(lambda _: 32)), flags=ROWS),
    "distinct matmuls": Family(
        chain("placeholder T0: float32[n, 8]\n", layer(lambda s: 8 + (s * s // 97 + s) % 101)),
        flags=ROWS,
    ),
    "symbolic stencils": Family(chain(MATRIX, each(STENCIL)), flags=SYMBOLIC),
    "symbolic reductions": Family(chain(MATRIX, each(CENTRED)), flags=SYMBOLIC),
    "gradient": Family(
        chain(MATRIX, each("sin({P}[i, j])"), "let G = gradient({}, wrt=T0)\noutput G"), 2500
    ),
    "outputs": Family(fan_out),
    "concat": Family(joined),
    "long sum": Family(long_sum, 2000, ROWS),
    "sum of inputs": Family(sum_of_inputs, 2000, ROWS),
}
