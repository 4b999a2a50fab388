"""The functions and reducers of the language, each with its reference."""

import operator

import numpy as np
import torch

import texc as te

from . import random_numbers
from .comparison import Case
from .data import (
    Bools,
    Complexes,
    Floats,
    Integers,
    Special,
    inside_one,
    near_one,
    nonzero,
    positive,
)

# Prime extents leave a tail in every block, and there is enough work for threads.
SHAPE = ROWS, COLUMNS = 131, 523

ANY = Floats(SHAPE, decades=35)
POSITIVE = Floats(SHAPE, positive, 35)
NONZERO = Floats(SHAPE, nonzero, 35)
INSIDE_ONE = Floats(SHAPE, inside_one, 35)
EXPONENT = Floats(SHAPE, lambda x: np.clip(x, -80, 80), 35)
MODERATE = Floats(SHAPE, decades=2)
DIVISOR = Floats(SHAPE, nonzero, 2)
SPECIAL = Special(SHAPE)
COMPLEX = Complexes(SHAPE, decades=30)
WHOLE = Integers(SHAPE)
BOOL = Bools(SHAPE)


def atan2(y, x):
    """PyTorch's gradient squares the operands. Their common scale changes nothing."""
    scale = torch.maximum(y.abs(), x.abs()).detach()
    origin = scale == 0
    scale = torch.where(origin, 1.0, scale)
    return torch.atan2(torch.where(origin, 0.0, y / scale), torch.where(origin, 1.0, x / scale))


def expm1(x):
    """PyTorch's gradient adds 1 to the result, and so loses a small slope."""
    return torch.where(x < -1, x.exp() - 1, x.expm1())


def power(x, y):
    """PyTorch's gradient rounds y - 1."""
    return x.detach() ** y * (x / x.detach()) ** y


def floor_divide(a, b):
    return torch.floor_divide(a.detach(), b.detach())


# By name: the inputs, the reference, and any further fields of the case.
ELEMENTWISE = {
    "abs": [([ANY], torch.abs), ([WHOLE], torch.abs), ([COMPLEX], torch.abs)],
    "acos": [([INSIDE_ONE], torch.acos)],
    "asin": [([INSIDE_ONE], torch.asin)],
    "atan": [([ANY], torch.atan)],
    "atan2": [([ANY, ANY], atan2)],
    "ceil": [([ANY], torch.ceil)],
    "clamp": [([ANY, Floats(SHAPE, lambda x: -positive(x)), POSITIVE], torch.clamp)],
    "complex": [([ANY, ANY], torch.complex)],
    "conj": [([COMPLEX], torch.conj)],
    "cos": [([ANY], torch.cos)],
    "cosh": [([EXPONENT], torch.cosh)],
    "erf": [([ANY], torch.erf)],
    "exp": [([EXPONENT], torch.exp)],
    "exp2": [([EXPONENT], torch.exp2)],
    "expm1": [([EXPONENT], expm1)],
    "floor": [([ANY], torch.floor)],
    "floordiv": [
        ([MODERATE, DIVISOR], floor_divide),
        ([WHOLE, Integers(SHAPE, -99, -1)], floor_divide),
    ],
    "floormod": [
        ([MODERATE, DIVISOR], operator.mod),
        ([WHOLE, Integers(SHAPE, -99, -1)], operator.mod),
    ],
    "fmod": [([MODERATE, DIVISOR], torch.fmod)],
    "imag": [([COMPLEX], torch.imag)],
    "isfinite": [([SPECIAL], torch.isfinite)],
    "isinf": [([SPECIAL], torch.isinf)],
    "isnan": [([SPECIAL], torch.isnan)],
    "log": [([POSITIVE], torch.log)],
    "log10": [([POSITIVE], torch.log10)],
    "log1p": [([POSITIVE], torch.log1p)],
    "log2": [([POSITIVE], torch.log2)],
    "maximum": [([SPECIAL, SPECIAL], torch.maximum), ([WHOLE, WHOLE], torch.maximum)],
    "minimum": [([SPECIAL, SPECIAL], torch.minimum), ([WHOLE, WHOLE], torch.minimum)],
    "popcount": [([WHOLE], lambda x: np.bitwise_count(x.numpy().view(np.uint64)))],
    "pow": [
        ([POSITIVE, Floats(SHAPE, inside_one)], power),
        ([Floats(SHAPE, near_one), Integers(SHAPE, 0, 99)], torch.pow),
    ],
    "real": [([COMPLEX], torch.real)],
    "round": [([ANY], torch.round)],
    "rsqrt": [([POSITIVE], torch.rsqrt)],
    "select": [([BOOL, SPECIAL, ANY], torch.where)],
    "sigmoid": [([ANY], torch.sigmoid, {"slope_scale": 1})],
    "sign": [([ANY], torch.sign), ([WHOLE], torch.sign)],
    "sin": [([ANY], torch.sin)],
    "sinh": [([EXPONENT], torch.sinh)],
    "sqrt": [([POSITIVE], torch.sqrt)],
    "stop_gradient": [([ANY], torch.detach)],
    "tan": [([ANY], torch.tan)],
    "tanh": [([ANY], torch.tanh, {"slope_scale": 1})],
    "trunc": [([ANY], torch.trunc)],
}


def cases_for(rows, define):
    return [Case(inputs, define, reference, **dict(*more)) for inputs, reference, *more in rows]


def pointwise(function):
    return lambda *inputs: te.compute(SHAPE, lambda i, j: function(*(x[i, j] for x in inputs)))


def reductions(reducer, inputs, reference):
    """Along the rows, down the columns, and over both."""

    def along(x):
        k = te.reduce_axis((0, COLUMNS))
        return te.compute((ROWS,), lambda i: reducer(x[i, k], axis=k))

    def down(x):
        k = te.reduce_axis((0, ROWS))
        return te.compute((COLUMNS,), lambda j: reducer(x[k, j], axis=k))

    return [
        Case([inputs], along, lambda x: reference(x, 1)),
        Case([inputs], down, lambda x: reference(x, 0)),
    ]


def ragged(reducer, inputs, reference, identity):
    """Over the first elements of each row, as many as the data says."""

    def define(x, ends):
        return te.compute((ROWS,), lambda i: reducer(x[i, (k := te.reduce_axis((0, ends[i])))], k))

    def masked(x, ends):
        return reference(torch.where(torch.arange(COLUMNS) < ends[:, None], x, identity), 1)

    return Case([inputs, Integers((ROWS,), 1, COLUMNS)], define, masked)


def scan(reducer, inputs, reference, **more):
    def define(x):
        return te.scan(SHAPE, lambda i, j: x[i, j], reducer=reducer)

    return Case([inputs], define, lambda x: reference(x, 1), **more)


def extreme(reducer, reference, running, identity):
    return [
        *reductions(reducer, ANY, reference),
        ragged(reducer, ANY, reference, identity),
        # At a tie, PyTorch's running extremes give all of the gradient to the later operand.
        scan(reducer, ANY, lambda x, d: running(x, d).values, kinds=("ordinary", "spread")),
    ]


def cast(inputs, dtype, reference):
    return Case([inputs], pointwise(lambda x: te.cast(x, dtype)), reference)


def end_of_type(function, end):
    define = pointwise(lambda x: x - function("int64"))
    return [Case([WHOLE], define, lambda x: x - end)]


def counting_up(x):
    i, j = (te.reduce_axis((0, extent)) for extent in SHAPE)
    return te.compute((te.size_from(te.sum(x[i, j] > 0, axis=[i, j])),), lambda place: place)


FACTORS = Floats(SHAPE, near_one)
SUMMANDS = Floats(SHAPE, decades=30)

FUNCTIONS = {
    name: cases_for(rows, pointwise(getattr(te, name))) for name, rows in ELEMENTWISE.items()
} | {
    "all": reductions(te.all, Bools(SHAPE, 0.997), torch.all),
    "any": reductions(te.any, Bools(SHAPE, 0.003), torch.any),
    "argmax": reductions(te.argmax, ANY, torch.argmax),
    "argmin": reductions(te.argmin, ANY, torch.argmin),
    "bitcast": [
        Case([WHOLE], pointwise(lambda x: te.bitcast(x, "uint64")), lambda x: x.view(torch.uint64))
    ],
    "cast": [
        cast(ANY, "int32", lambda x: x.clamp(-(2**31), 2**31 - 1).int()),
        cast(WHOLE, "int8", lambda x: x.to(torch.int8)),
        cast(WHOLE, "float64", lambda x: x.double()),
        cast(ANY, "bool", lambda x: x != 0),
    ],
    "max": extreme(te.max, torch.amax, torch.cummax, -np.inf),
    "max_value": end_of_type(te.max_value, 2**63 - 1),
    "min": extreme(te.min, torch.amin, torch.cummin, np.inf),
    "min_value": end_of_type(te.min_value, -(2**63)),
    "prod": [
        *reductions(te.prod, FACTORS, torch.prod),
        ragged(te.prod, FACTORS, torch.prod, 1),
        scan(te.prod, FACTORS, torch.cumprod),
    ],
    "random_bits": [Case([WHOLE, WHOLE], pointwise(te.random_bits), random_numbers.bits)],
    "random_normal": [Case([WHOLE, WHOLE], pointwise(te.random_normal), random_numbers.normal)],
    "random_uniform": [Case([WHOLE, WHOLE], pointwise(te.random_uniform), random_numbers.uniform)],
    "size_from": [Case([WHOLE], counting_up, lambda x: torch.arange((x > 0).sum()))],
    "sum": [
        *reductions(te.sum, SUMMANDS, torch.sum),
        *reductions(te.sum, WHOLE, torch.sum),
        ragged(te.sum, SUMMANDS, torch.sum, 0),
        scan(te.sum, SUMMANDS, torch.cumsum),
    ],
}

# Other names for the same functions.
ALIASES = {"Select", "if_then_else", "where", "indexdiv", "indexmod", "power"}
