"""ATen's operators that work on each element alone."""

import math
import operator
from collections.abc import Callable
from typing import Any

import torch
from torch import fx
from torch._inductor import inductor_prims

from .. import _core as te
from .. import ops
from .._core import Expr, Tensor
from .._definitions import compute
from .table import Result, as_type, expect, lowers, wide

aten = torch.ops.aten


def _typed(number: Any, dtype: str) -> Expr:
    return number.astype(dtype) if isinstance(number, Expr) else te._const(number, dtype)


def _apply(
    out: Result, function: Callable[..., Any], operands: Any, dtype: str | None = None
) -> Tensor:
    """One stage, with `function` of the operands in `dtype`, or else in the type of the result."""
    dtype = dtype or out.dtype
    tensors = [each for each in operands if isinstance(each, Tensor)]

    def element(elements: list[Expr]) -> Expr:
        # An element is rounded to the operator's type first, and a number is not.
        rest = (each.astype(dtype) for each in elements)
        given = [next(rest) if isinstance(each, Tensor) else each for each in operands]
        values = [None if each is None else _typed(each, wide(dtype)) for each in given]
        return te._expr(function(*values)).astype(out.dtype)

    return te._elementwise(tensors, element, out.node.name)


def _overloads(name: str) -> list[Any]:
    packet = getattr(aten, name)
    kinds = ("default", "Tensor", "Scalar", "Scalar_Tensor", "Tensor_Scalar")
    found = [getattr(packet, kind) for kind in kinds if kind in packet.overloads()]
    return [op for op in found if torch.Tag.pointwise in op.tags]


def _sign(x: Expr) -> Expr:
    return (x > 0).astype(x.dtype) - (x < 0).astype(x.dtype)


def _asinh(x: Expr) -> Expr:
    a = abs(x)
    magnitude = te.select(
        a > 1e9, te.log(a) + math.log(2), te.log1p(a + a * a / (1 + te.sqrt(1 + a * a)))
    )
    return te.select(x < 0, -magnitude, magnitude)


def _whole(function: Callable[[Expr], Expr]) -> Callable[[Expr], Expr]:
    return lambda x: function(x) if "float" in x.dtype else x


_SAME_NAME = """abs acos asin atan atan2 cos cosh erf exp exp2 expm1 log log10 log1p log2 maximum
    minimum rsqrt sigmoid sin sinh sqrt tan tanh"""
_ARITHMETIC: dict[str, Callable[..., Any]] = {
    **{name: getattr(te, name) for name in _SAME_NAME.split()},
    **{name: _whole(getattr(te, name)) for name in ("ceil", "floor", "round", "trunc")},
    "asinh": _asinh,
    "atanh": lambda x: 0.5 * (te.log1p(x) - te.log1p(-x)),
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
    "div": operator.truediv,
    "mul": operator.mul,
    "neg": operator.neg,
    "reciprocal": lambda x: 1 / x,
    "relu": lambda x: te.maximum(x, 0),
    "sign": _sign,
    "silu": lambda x: x * te.sigmoid(x),
}
_COMPARISONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in ("eq", "ge", "gt", "le", "lt", "ne")},
    "isinf": te.isinf,
    "isnan": te.isnan,
    "logical_and": lambda a, b: (a != 0) & (b != 0),
    "logical_not": lambda x: x == 0,
    "logical_or": lambda a, b: (a != 0) | (b != 0),
    "logical_xor": lambda a, b: (a != 0) != (b != 0),
}


def _arithmetic(function: Callable[..., Any]) -> Callable[..., Tensor]:
    return lambda out, *operands: _apply(out, function, operands)


def _comparison(function: Callable[..., Any]) -> Callable[..., Tensor]:
    def lowering(out: Result, *operands: Any) -> Tensor:
        values = fx.map_arg(out.node.args, lambda node: node.meta["val"])
        values = [{torch.SymInt: 0, torch.SymFloat: 0.0}.get(type(each), each) for each in values]
        dtype = te._dtype(torch.result_type(values[0], values[-1]))
        rounded = [each if isinstance(each, Tensor) else _typed(each, dtype) for each in operands]
        return _apply(out, function, rounded, dtype)

    return lowering


for _name, _function in _ARITHMETIC.items():
    lowers(*_overloads(_name))(_arithmetic(_function))
for _name, _function in _COMPARISONS.items():
    lowers(*_overloads(_name))(_comparison(_function))


@lowers(aten.add.Tensor, aten.add.Scalar)
def _add(out: Result, a: Any, b: Any, alpha: Any = 1) -> Tensor:
    if not isinstance(alpha, Expr) and alpha == 1:
        return _apply(out, operator.add, (a, b))
    return _apply(out, lambda x, y, scale: x + scale * y, (a, b, alpha))


@lowers(aten.sub.Tensor, aten.sub.Scalar)
def _subtract(out: Result, a: Any, b: Any, alpha: Any = 1) -> Tensor:
    if not isinstance(alpha, Expr) and alpha == 1:
        return _apply(out, operator.sub, (a, b))
    return _apply(out, lambda x, y, scale: x - scale * y, (a, b, alpha))


lowers(inductor_prims.fma)(_arithmetic(lambda a, b, c: a * b + c))


@lowers(aten.bitwise_not.default)
def _invert(out: Result, x: Tensor) -> Tensor:
    return ~x


def _expect_divisor(out: Result, divisor: Any) -> None:
    is_safe = "float" in out.dtype or (isinstance(divisor, int) and divisor != 0)
    expect(is_safe, "PyTorch raises an error if an integer divisor is 0")


def _truncated(a: Expr, b: Expr) -> Expr:
    if "float" in a.dtype:
        return te.trunc(a / b)
    return a // b + (((a < 0) != (b < 0)) & (a % b != 0)).astype(a.dtype)


@lowers(aten.div.Tensor_mode, aten.div.Scalar_mode)
def _divide(out: Result, a: Any, b: Any, rounding_mode: str | None = None) -> Tensor:
    _expect_divisor(out, b)
    expect(rounding_mode is None or wide(out.dtype) == out.dtype, "PyTorch rounds each step of it")
    functions = {None: operator.truediv, "floor": operator.floordiv, "trunc": _truncated}
    return _apply(out, functions[rounding_mode], (a, b))


@lowers(aten.remainder.Tensor, aten.remainder.Scalar)
def _remainder(out: Result, a: Any, b: Any) -> Tensor:
    _expect_divisor(out, b)
    return _apply(out, lambda x, y: x % (y.astype(out.dtype).astype(y.dtype)), (a, b))


@lowers(aten.fmod.Tensor, aten.fmod.Scalar)
def _fmod(out: Result, a: Any, b: Any) -> Tensor:
    _expect_divisor(out, b)
    if "float" in out.dtype:
        return _apply(out, lambda x, y: te.fmod(x, y.astype(out.dtype).astype(y.dtype)), (a, b))
    return _apply(out, lambda x, y: x - _truncated(x, y) * y, (a, b))


_ROOTS: dict[Any, Callable[[Expr], Expr]] = {
    0.5: te.sqrt,
    -0.5: te.rsqrt,
    -1: lambda x: 1 / x,
    -2: lambda x: 1 / (x * x),
}


@lowers(aten.pow.Tensor_Scalar, aten.pow.Tensor_Tensor, aten.pow.Scalar)
def _power(out: Result, base: Any, exponent: Any) -> Tensor:
    if isinstance(exponent, Tensor | Expr):
        return _apply(out, te.pow, (base, exponent))
    if exponent in _ROOTS and "float" in out.dtype:
        return _apply(out, _ROOTS[exponent], (base,))
    if exponent in range(9):
        return _apply(out, lambda x: x ** int(exponent), (base,))
    return _apply(out, te.pow, (base, te._const(exponent, out.dtype)))


@lowers(aten.clamp.default, aten.clamp.Tensor)
def _clamp(out: Result, x: Tensor, min: Any = None, max: Any = None) -> Tensor:
    def bounded(value: Expr, low: Expr | None, high: Expr | None) -> Expr:
        value = value if low is None else te.maximum(value, low)
        return value if high is None else te.minimum(value, high)

    return _apply(out, bounded, (x, min, max))


@lowers(aten.hardtanh.default)
def _hardtanh(out: Result, x: Tensor, min_val: Any = -1, max_val: Any = 1) -> Tensor:
    return _clamp(out, x, min_val, max_val)


@lowers(aten.where.self)
def _where(out: Result, condition: Tensor, a: Tensor, b: Tensor) -> Tensor:
    return te.select(as_type(condition, "bool"), as_type(a, out.dtype), as_type(b, out.dtype))


@lowers(aten.gelu.default)
def _gelu(out: Result, x: Tensor, approximate: str = "none") -> Tensor:
    return ops.gelu(x, approximate, name=out.node.name)


@lowers(aten.leaky_relu.default)
def _leaky_relu(out: Result, x: Tensor, negative_slope: float = 0.01) -> Tensor:
    return ops.leaky_relu(x, negative_slope, name=out.node.name)


@lowers(aten.elu.default)
def _elu(
    out: Result, x: Tensor, alpha: float = 1, scale: float = 1, input_scale: float = 1
) -> Tensor:
    return _apply(
        out,
        lambda e: te.select(e > 0, e * scale, te.expm1(e * input_scale) * (alpha * scale)),
        (x,),
    )


def converted(x: Tensor, dtype: str) -> Tensor:
    """A float that does not fit a narrow integer wraps, where texc's own cast saturates."""
    return as_type(x.astype("int64") if "float" in x.dtype and "int" in dtype else x, dtype)


@lowers(
    aten._to_copy.default,
    aten.clone.default,
    aten.lift_fresh_copy.default,
    aten.alias.default,
    aten.detach.default,
    torch.ops.prims.convert_element_type.default,
)
def _convert(out: Result, x: Tensor, *_: object, pin_memory: bool = False, **__: object) -> Tensor:
    expect(not pin_memory, "texc's results are not pinned")
    return converted(x, out.dtype)


@lowers(aten.copy.default)
def _copy(out: Result, _: Tensor, source: Tensor, non_blocking: bool = False) -> Tensor:
    return ops.broadcast_to(converted(source, out.dtype), out.shape)


@lowers(aten.full.default, aten.full_like.default, aten.fill.Scalar, aten.scalar_tensor.default)
def _full(out: Result, *arguments: Any, pin_memory: bool = False, **_: object) -> Tensor:
    expect(not pin_memory, "texc's results are not pinned")
    return compute(
        out.shape,
        lambda *_: _typed(arguments[-1], out.dtype),
        out.node.name,
    )


@lowers(aten.arange.start_step)
def _range(
    out: Result, start: Any, end: Any, step: Any = 1, *, pin_memory: bool = False, **_: object
) -> Tensor:
    expect(not pin_memory, "texc's results are not pinned")
    is_whole = all("int" in te._expr(each).dtype for each in (start, step))
    expect(is_whole or "float" in out.dtype, "PyTorch truncates the bounds")
    dtype = "int64" if is_whole else "float64"
    return compute(
        out.shape, lambda i: (start + i.astype(dtype) * step).astype(out.dtype), out.node.name
    )
