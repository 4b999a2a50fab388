"""Fits the polynomials of src/maths, and prints coefficients.h. Needs mpmath.

python src/maths/fit.py | clang-format-22 > src/maths/coefficients.h
"""

from collections.abc import Callable
from dataclasses import dataclass

import mpmath as mp

mp.mp.dps = 80

Function = Callable[[mp.mpf], mp.mpf]

PRECISIONS = (24, 53)  # Of float32 and float64, in bits.
GRID_POINTS = 600
EXCHANGES = 12


@dataclass(frozen=True)
class Fit:
    """A polynomial P(t) close to `target(t)`."""

    name: str
    meaning: str
    target: Function
    weight: Function  # What turns an error in P into a relative error of the whole function.
    interval: tuple[float, float]
    terms: tuple[int, int]  # For each precision; 0 where it has no use for the fit.


def alternating_peaks(errors: list[mp.mpf], count: int) -> list[int]:
    """Where the error is greatest in each run of one sign."""
    peaks = [0]
    for i, error in enumerate(errors):
        if (error > 0) != (errors[peaks[-1]] > 0):
            peaks.append(i)
        elif abs(error) > abs(errors[peaks[-1]]):
            peaks[-1] = i
    while len(peaks) > count:
        peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    return peaks


def remez(fit: Fit, terms: int) -> tuple[list[mp.mpf], mp.mpf]:
    """The polynomial whose worst weighted error on a grid is least, and that error."""
    low, high = fit.interval
    angles = [(i + 0.5) / GRID_POINTS for i in range(GRID_POINTS)]
    grid = [low + (high - low) * (1 - mp.cospi(angle)) / 2 for angle in angles]
    points = [(t, fit.target(t), abs(fit.weight(t))) for t in grid]
    reference = [GRID_POINTS * (2 * i + 1) // (2 * terms + 2) for i in range(terms + 1)]
    for _ in range(EXCHANGES):
        chosen = [points[i] for i in reference]
        rows = [
            [t**k for k in range(terms)] + [(-1) ** i / w] for i, (t, _, w) in enumerate(chosen)
        ]
        polynomial = list(mp.lu_solve(rows, [f for _, f, _ in chosen]))[:terms]
        errors = [(mp.polyval(polynomial[::-1], t) - f) * w for t, f, w in points]
        reference = alternating_peaks(errors, terms + 1)
    return polynomial, max(map(abs, errors))


def of_square(f: Function) -> Function:
    return lambda z: f(mp.sqrt(z))


def odd(name: str, f: Function, limit: float, terms: tuple[int, int]) -> Fit:
    """For a function that is `x` near zero."""
    return Fit(
        f"{name}_series",
        f"{name}(x) = x + x^3 P(x^2)",
        of_square(lambda x: (f(x) - x) / x**3),
        of_square(lambda x: x**3 / f(x)),
        (0, limit**2),
        terms,
    )


def erf_ratio(x: mp.mpf) -> mp.mpf:
    return 0.75 * mp.erf(x) / mp.sqrt(1 - mp.erf(x) ** 2) / x


# Each range reduction errs a little, so its interval has a margin.
HALF_LN2 = 0.347
QUARTER_PI = 0.83

FITS = [
    Fit(
        "exp_series",
        "exp(x) = 1 + x P(x)",
        lambda x: mp.expm1(x) / x,
        lambda x: x / mp.exp(x),
        (-HALF_LN2, HALF_LN2),
        (5, 11),
    ),
    Fit(
        "expm1_series",
        "expm1(x) = x + x^2 P(x)",
        lambda x: (mp.expm1(x) - x) / x**2,
        lambda x: x**2 / mp.expm1(x),
        (-HALF_LN2, HALF_LN2),
        (5, 10),
    ),
    odd("sinh", mp.sinh, 1, (3, 7)),
    Fit(
        "erf_ratio",
        "erf(x) = u / sqrt(u^2 + 0.75^2), where u = x P(x^2)",
        of_square(erf_ratio),
        of_square(lambda x: (1 - mp.erf(x) ** 2) / erf_ratio(x)),
        (0, 3.8**2),
        (9, 0),
    ),
    Fit(
        "erf_series",
        "erf(x) = x + x P(x^2)",
        of_square(lambda x: mp.erf(x) / x - 1),
        of_square(lambda x: x / mp.erf(x)),
        (0, 1),
        (0, 12),
    ),
    Fit(
        "erf_tail",
        "erf(1 + x) = 1 - exp(P(x))",
        lambda x: mp.log(mp.erfc(1 + x)),
        lambda x: mp.erfc(1 + x),
        (0, 5),
        (0, 16),
    ),
    Fit(
        "log1p_series",
        "log1p(x) = x + x^2 P(x)",
        lambda x: (mp.log1p(x) - x) / x**2,
        lambda x: x**2 / mp.log1p(x),
        (-0.293, 0.4143),
        (8, 0),
    ),
    Fit(
        "atanh_series",
        "2 atanh(x) = 2 x + 2/3 x^3 + x^5 P(x^2)",
        of_square(lambda x: 2 * (mp.atanh(x) - x - x**3 / 3) / x**5),
        of_square(lambda x: x**5 / (2 * mp.atanh(x))),
        (0, 0.1716**2),
        (3, 7),
    ),
    odd("sin", mp.sin, QUARTER_PI, (3, 6)),
    Fit(
        "cos_series",
        "cos(x) = 1 + x^2 P(x^2)",
        of_square(lambda x: (mp.cos(x) - 1) / x**2),
        of_square(lambda x: x**2 / mp.cos(x)),
        (0, QUARTER_PI**2),
        (4, 7),
    ),
    odd("asin", mp.asin, 0.5, (5, 12)),
    odd("atan", mp.atan, 1, (8, 20)),
]


def rounded(value: mp.mpf, bits: int) -> mp.mpf:
    with mp.workprec(bits):
        return +value


def literals(values: list[mp.mpf], bits: int) -> str:
    """Decimal digits enough for the compiler to recover each value."""
    digits = 9 if bits == PRECISIONS[0] else 17
    return "{" + ", ".join(mp.nstr(rounded(value, bits), digits) for value in values) + "}"


def print_numbers(name: str, lists: list[str], comments: list[str]) -> None:
    print("", *(f"/// {line}" for line in comments), sep="\n")
    print(f"inline constexpr Numbers {name}{{{', '.join(lists)}}};")


def print_fit(fit: Fit) -> None:
    lists, errors = [], []
    for terms, bits in zip(fit.terms, PRECISIONS, strict=True):
        polynomial, error = remez(fit, terms) if terms else ([], 0)
        lists.append(literals(polynomial, bits))
        errors += [f"{mp.nstr(error * 2**bits, 2)} x 2^-{bits}"] if terms else []
    print_numbers(fit.name, lists, [f"{fit.meaning}.", f"Relative error {' and '.join(errors)}."])


def print_parts(name: str, meaning: str, value: mp.mpf, count: int, short: bool = False) -> None:
    """A constant as a sum of floats. A short first part times any exponent is exact."""
    lists = []
    for bits, exponent_bits in zip(PRECISIONS, (8, 11), strict=True):
        parts = [rounded(value, bits - exponent_bits if short else bits)]
        while len(parts) < count:
            parts.append(rounded(value - sum(parts), bits))
        lists.append(literals(parts, bits))
    print_numbers(name, lists, [meaning])


def main() -> None:
    print("#pragma once\n\n// Written by fit.py. Polynomials list their lowest power first.\n")
    print('#include "maths/floats.h"\n\nnamespace texc::maths {\n')
    print("// NOLINTBEGIN(modernize-use-std-numbers)")
    for fit in FITS:
        print_fit(fit)
    exact = "as a sum, whose first part times any exponent is exact."
    print_parts("ln2_parts", f"log(2) {exact}", mp.log(2), 2, short=True)
    print_parts("log10_2_parts", f"log10(2) {exact}", mp.log10(2), 2, short=True)
    print_parts("half_pi_parts", "pi / 2 as a sum.", mp.pi / 2, 3)
    print_parts("two_thirds_parts", "2 / 3 as a sum.", mp.mpf(2) / 3, 2)
    print("\n// NOLINTEND(modernize-use-std-numbers)\n\n}  // namespace texc::maths")


if __name__ == "__main__":
    main()
