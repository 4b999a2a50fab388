"""The inputs of a case, and the kinds of data that fill them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

KINDS = ("ordinary", "spread", "offset", "tied")


@dataclass
class Floats:
    """`domain` maps any numbers to those that the case takes. Spread data has magnitudes from
    10^-decades to 10^decades in float32, and eight times as many decades in float64."""

    shape: tuple
    domain: Callable = lambda x: x
    decades: float = 6

    def draw(self, random, kind, dtype):
        x = random.standard_normal(self.shape)
        if kind == "spread":
            decades = self.decades * (8 if dtype == "float64" else 1)
            x *= 10 ** random.uniform(-decades, decades, self.shape)
        elif kind == "offset":
            x += 50
        elif kind == "tied":
            x = np.round(2 * x) / 2 + 0.0
        return np.asarray(self.domain(x), dtype)


@dataclass
class Special(Floats):
    """Floats of which some are NaN or infinite."""

    def draw(self, random, kind, dtype):
        x = super().draw(random, kind, dtype)
        specials = random.choice(np.array([np.nan, np.inf, -np.inf], dtype), self.shape)
        return np.where(random.random(self.shape) < 0.1, specials, x)


@dataclass
class Complexes(Floats):
    def draw(self, random, kind, dtype):
        return super().draw(random, kind, dtype) + 1j * super().draw(random, kind, dtype)


@dataclass
class Integers:
    """From `low` up to `high`. Without those, they are small, or of any size, or near the top."""

    shape: tuple
    low: int | None = None
    high: int | None = None
    dtype: str = "int64"

    def draw(self, random, kind, _):
        ends = np.iinfo(self.dtype)
        if self.low is not None:
            low, high = self.low, self.high
        elif kind == "spread":
            low, high = ends.min + 1, ends.max
        elif kind == "offset":
            low, high = ends.max - 100, ends.max
        else:
            low, high = max(ends.min, -9), 9
        return random.integers(low, high, self.shape, self.dtype)


@dataclass
class Bools:
    shape: tuple
    share: float = 0.5

    def draw(self, random, *_):
        return random.random(self.shape) < self.share


@dataclass
class Given:
    array: np.ndarray

    def draw(self, *_):
        return self.array


def positive(x):
    return np.where(x == 0, 1, np.abs(x))


def nonzero(x):
    return np.where(x == 0, 1, x)


def inside_one(x):
    return 0.999 * np.sin(x)


def near_one(x):
    """Factors of which hundreds have a product in range. Zeros stay."""
    return np.sign(x) * np.exp(0.2 * np.sin(5 * x))
