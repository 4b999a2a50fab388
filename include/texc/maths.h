#pragma once

#include "texc/expr.h"

namespace texc {

/// The lesser and the greater of two values; NaN if either is.
Expr minimum(const Expr& a, const Expr& b);
Expr maximum(const Expr& a, const Expr& b);
/// `minimum(maximum(x, low), high)`.
Expr clamp(const Expr& x, const Expr& low, const Expr& high);
/// The magnitude; real for a complex number.
Expr abs(const Expr& x);
/// -1, 0 or 1; NaN stays NaN.
Expr sign(const Expr& x);
/// Tests that give a `bool`. An integer is finite.
Expr isnan(const Expr& x);
Expr isinf(const Expr& x);
Expr isfinite(const Expr& x);

/// Rounding to a whole number of the same type. `round` takes a tie to the even neighbour.
Expr floor(const Expr& x);
Expr ceil(const Expr& x);
Expr round(const Expr& x);
Expr trunc(const Expr& x);

/// The functions of the C library. An integer argument becomes `float32`.
Expr sqrt(const Expr& x);
Expr exp(const Expr& x);
Expr exp2(const Expr& x);
Expr expm1(const Expr& x);
Expr log(const Expr& x);
Expr log2(const Expr& x);
Expr log10(const Expr& x);
Expr log1p(const Expr& x);
Expr sin(const Expr& x);
Expr cos(const Expr& x);
Expr tan(const Expr& x);
Expr asin(const Expr& x);
Expr acos(const Expr& x);
Expr atan(const Expr& x);
Expr atan2(const Expr& y, const Expr& x);
Expr sinh(const Expr& x);
Expr cosh(const Expr& x);
Expr tanh(const Expr& x);
Expr erf(const Expr& x);
Expr fmod(const Expr& a, const Expr& b);
/// `1 / sqrt(x)` and `1 / (1 + exp(-x))`.
Expr rsqrt(const Expr& x);
Expr sigmoid(const Expr& x);
/// An integer may only be raised to a constant that is not negative; it wraps.
Expr pow(const Expr& base, const Expr& exponent);

/// Random numbers, as pure functions of two integers. They have the same bits on every target.
/// `random_bits` is a `uint64`: the first two words of Philox4x32-10, with `seed` as its key and
/// `index` as its counter. The others are `float32`: uniform on [0, 1), and standard normal.
Expr random_bits(const Expr& seed, const Expr& index);
Expr random_uniform(const Expr& seed, const Expr& index);
Expr random_normal(const Expr& seed, const Expr& index);

/// A complex number from its parts, and back. A real number is its own real part and conjugate.
Expr complex(const Expr& re, const Expr& im);
Expr real(const Expr& z);
Expr imag(const Expr& z);
Expr conj(const Expr& z);

}  // namespace texc
