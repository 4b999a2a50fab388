// exp(x) is 2^n exp(r), where n is the whole number nearest to x / log(2) and r is what remains.
// A polynomial gives exp(r), and n moves into a float's exponent field by a shift.

#include "maths/exponential.h"

#include <cmath>
#include <numbers>

#include "maths/coefficients.h"
#include "maths/floats.h"
#include "texc/maths.h"

namespace texc::maths {
namespace {

using ir::Op;
using std::numbers::ln2;
using std::numbers::log2e;

/// Beyond these powers of two, a result is zero or infinite.
int least_exponent(const Expr& x) { return -(Format(x).bias + Format(x).fraction_bits + 1); }
int greatest_exponent(const Expr& x) { return Format(x).bias + 3; }

/// An `x` whose result is zero goes down to where both factors of `scale` are zero. A product that
/// had to underflow would take some CPUs ten times as long.
Expr clamp_exponent(const Expr& x, double unit) {
  return select(x < least_exponent(x) * unit, -2 * Format(x).bias * unit,
                at_most(x, greatest_exponent(x) * unit));
}

struct Reduced {
  Expr exponent;  ///< n plus an offset, in the low bits.
  Expr rest;      ///< r.
};

Reduced reduce(const Expr& x, int offset) {
  const Whole n = nearest_whole(x, log2e, offset);
  return {n.bits, subtract_multiple(x, n.value, ln2_parts)};
}

/// The float of the type of `x` whose exponent field is the low bits of `biased`.
Expr power_of_two(const Expr& x, const Expr& biased) {
  return from_bits(biased << Format(x).fraction_bits, x.dtype());
}

/// `x * 2^n`, given n plus twice the bias. No one float spans the range of n, but two factors do,
/// and the second product then overflows or rounds to a denormal just as it should.
Expr scale(const Expr& x, const Expr& twice_biased) {
  const Expr half = twice_biased >> 1;
  return x * power_of_two(x, half) * power_of_two(x, twice_biased - half);
}

Expr small_exp(const Expr& r, double factor = 1) {
  return fma(horner(r, exp_series, factor), r, factor);
}

Expr small_expm1(const Expr& r) { return fma(r * r, horner(r, expm1_series), r); }

/// `expm1(x) * 2^shift`, for an `x` at which `exp(x) * 2^shift` is normal.
Expr scaled_expm1(const Expr& x, int shift) {
  const auto [exponent, rest] = reduce(x, Format(x).bias + shift);
  const Expr power = power_of_two(x, exponent);
  return fma(power, small_expm1(rest), power - std::ldexp(1.0, shift));
}

/// `exp(x) / 2`, which is finite for some `x` at which `exp(x)` is not.
Expr half_exp(const Expr& magnitude) {
  const Expr x = at_most(magnitude, greatest_exponent(magnitude) * ln2);
  const auto [exponent, rest] = reduce(x, 2 * Format(x).bias - 1);
  return scale(1 + small_expm1(rest), exponent);
}

/// The usual quotient of two polynomials is as short, but its roundings add up to 6 ULP. Here the
/// error of `u` fades as erf nears 1, and the result never exceeds 1.
Expr erf_float32(const Expr& unbounded) {
  constexpr double saturated = 5;  // From here on, u^2 swallows the constant beside it.
  const Expr x = at_most(at_least(unbounded, -saturated), saturated);
  const Expr u = x * horner(x * x, erf_ratio);
  // This scale, not 1, keeps the steps for small x just under a power of two, where they round
  // best.
  return u / sqrt(fma(u, u, 0.75 * 0.75));
}

Expr erf_float64(const Expr& x) {
  constexpr double saturated = 6;  // erf(6) rounds to 1.
  const Expr a = at_most(abs(x), saturated);
  const Expr near_zero = fma(a, horner(a * a, erf_series), a);
  const Expr far = 1 - exp_of_nonpositive(horner(a - 1, erf_tail));
  return flip(select(a < 1, near_zero, far), sign_of(x));
}

}  // namespace

Expr expand_exp(const Expr& x) {
  const auto [exponent, rest] = reduce(clamp_exponent(x, ln2), 2 * Format(x).bias);
  return scale(small_exp(rest), exponent);
}

Expr exp_of_nonpositive(const Expr& x) {
  // With no need for large results, one factor is enough: it is kept normal by an offset that the
  // coefficients take back. At the least exponent that factor is zero, so nothing has to underflow.
  const int offset = -least_exponent(x) - Format(x).bias + 1;
  const auto [exponent, rest] =
      reduce(at_least(x, (least_exponent(x) - 1) * ln2), Format(x).bias + offset);
  return small_exp(rest, std::ldexp(1.0, -offset)) * power_of_two(x, exponent);
}

Expr exp_unless_tiny(const Expr& x) {
  const int bias = Format(x).bias;
  const double least = (2 - bias) * ln2;
  const double greatest = (bias + 1.25) * ln2;
  // Outside the clamps, a negation folds into the multiply-adds that follow.
  const Expr clamped = x->op == Op::Neg ? -at_most(at_least(x->operands[0], -greatest), -least)
                                        : at_most(at_least(x, least), greatest);
  // Half the power stays finite up to the upper bound, so the product is what overflows.
  const auto [exponent, rest] = reduce(clamped, bias - 1);
  return small_exp(rest, 2) * power_of_two(x, exponent);
}

Expr exp_of_sum(const Expr& high, const Expr& low) {
  const Expr x = clamp_exponent(high, ln2);
  const auto [exponent, rest] = reduce(x, 2 * Format(x).bias);
  // Where `high` is out of range, `low` may be huge or NaN.
  return scale(1 + small_expm1(rest + select(x == high, low, 0)), exponent);
}

Expr expand_exp2(const Expr& x) {
  const Expr clamped = clamp_exponent(x, 1);
  const Whole n = nearest_whole(clamped, 1, 2 * Format(x).bias);
  return scale(small_exp((clamped - n.value) * ln2), n.bits);
}

Expr expand_expm1(const Expr& x) {
  const Format format(x);
  constexpr double saturated = -40;  // expm1(-40) rounds to -1.
  // Half the result stays finite up to the upper bound, so the doubling is what overflows.
  const Expr half = scaled_expm1(at_most(at_least(x, saturated), (format.bias + 1.25) * ln2), -1);
  return select(abs(x) < std::ldexp(0.5, -format.fraction_bits), x, half + half);
}

Expr expand_sinh(const Expr& x) {
  const Expr a = abs(x);
  const Expr half = half_exp(a);
  return flip(select(a < 1, odd_series(a, sinh_series), half - 0.25 / half), sign_of(x));
}

Expr expand_cosh(const Expr& x) {
  const Expr half = half_exp(abs(x));
  return half + 0.25 / half;
}

Expr expand_tanh(const Expr& x) {
  constexpr double saturated = 20;  // tanh(20) rounds to 1.
  const Expr a = at_most(abs(x), saturated);
  const Expr grown = scaled_expm1(a + a, 0);
  return flip(grown / (grown + 2), sign_of(x));
}

Expr expand_erf(const Expr& x) { return x.dtype() == Float32 ? erf_float32(x) : erf_float64(x); }

}  // namespace texc::maths
