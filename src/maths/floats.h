#pragma once

// The steps that approximations are written in, for `float32` and `float64` at any vector width.

#include <initializer_list>
#include <span>

#include "ir/node.h"

namespace texc::maths {

/// The layout of a float type.
struct Format {
  int fraction_bits;
  int bias;

  explicit Format(const Expr& x)
      : fraction_bits(x.dtype() == Float32 ? 23 : 52), bias(x.dtype() == Float32 ? 127 : 1023) {}
};

/// The one of two alternatives that suits the type of `x`.
template <typename T>
T by_type(const Expr& x, T for_float32, T for_float64) {
  return x.dtype() == Float32 ? for_float32 : for_float64;
}

/// A list of constants in each precision.
struct Numbers {
  std::initializer_list<double> for_float32;
  std::initializer_list<double> for_float64;

  std::span<const double> of(const Expr& x) const {
    return x.dtype() == Float32 ? for_float32 : for_float64;
  }
};

/// `value`, rounded to the type of `x`.
Expr like(const Expr& x, double value);

/// The bits of `x` as an unsigned integer, and the float of type `dtype` that has `bits`.
Expr bits_of(const Expr& x);
Expr from_bits(const Expr& bits, DType dtype);
/// The bits of `x`, with all but the sign cleared.
Expr sign_of(const Expr& x);
/// Whether the sign bit is set, as it is for -0.
Expr has_sign(const Expr& x);
/// `x`, negated where the top bit of `sign` is set. Its other bits must be clear.
Expr flip(const Expr& x, const Expr& sign);

/// `a * b + c`, rounded once. Any but one of them may be a literal.
Expr fma(const Expr& a, const Expr& b, const Expr& c);

/// One-instruction clamps that pass NaN on.
Expr at_least(const Expr& x, double low);
Expr at_most(const Expr& x, double high);

/// The polynomial with these coefficients, lowest power first, each multiplied by `scale`.
Expr horner(const Expr& x, const Numbers& coefficients, double scale = 1);
/// `x + x^3 P(x^2)`. The sign of a zero is lost.
Expr odd_series(const Expr& x, const Numbers& coefficients);

/// A number rounded to a whole one, with no conversion instruction.
struct Whole {
  Expr value;
  Expr bits;  ///< Its low bits hold `value + offset` as an integer; the high ones are junk.
};
/// The whole number nearest to `x * factor`, whose magnitude must be under 2^(fraction_bits - 1).
Whole nearest_whole(const Expr& x, double factor, int offset = 0);
/// `x - n * constant`, where the constant is the sum of `parts`: accurate even if much cancels.
Expr subtract_multiple(const Expr& x, const Expr& n, const Numbers& parts);

}  // namespace texc::maths
