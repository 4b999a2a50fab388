#include "maths/floats.h"

#include <cmath>
#include <ranges>

#include "ir/typing.h"

namespace texc::maths {

using namespace ir;

Expr like(const Expr& x, double value) { return make_float(x->type, value); }

Expr bits_of(const Expr& x) {
  const DType bits = size_of(x.dtype()) == 2 ? UInt16 : by_type(x, UInt32, UInt64);
  return make(Op::Bitcast, x->type.with(bits), {x});
}

Expr from_bits(const Expr& bits, DType dtype) {
  return make(Op::Bitcast, bits->type.with(dtype), {bits});
}

Expr sign_of(const Expr& x) {
  return bits_of(x) & (std::uint64_t{1} << (8 * size_of(x.dtype()) - 1));
}

Expr has_sign(const Expr& x) {
  return make(Op::Bitcast, x->type.with(by_type(x, Int32, Int64)), {x}) < 0;
}

Expr flip(const Expr& x, const Expr& sign) { return from_bits(bits_of(x) ^ sign, x.dtype()); }

Expr fma(const Expr& a, const Expr& b, const Expr& c) {
  const Expr model = is_literal(a) ? (is_literal(b) ? c : b) : a;
  const auto typed = [&](const Expr& e) { return is_literal(e) ? like(model, number_in(e)) : e; };
  return make(Op::Fma, model->type, {typed(a), typed(b), typed(c)});
}

Expr at_least(const Expr& x, double low) {
  return make(Op::Max, x->type, {like(x, low), x}, Mark::SecondOnNan);
}

Expr at_most(const Expr& x, double high) {
  return make(Op::Min, x->type, {like(x, high), x}, Mark::SecondOnNan);
}

Expr horner(const Expr& x, const Numbers& coefficients, double scale) {
  Expr sum;
  for (const double coefficient : coefficients.of(x) | std::views::reverse) {
    sum = sum.defined() ? fma(sum, x, coefficient * scale) : like(x, coefficient * scale);
  }
  return sum;
}

Expr odd_series(const Expr& x, const Numbers& coefficients) {
  const Expr square = x * x;
  return fma(x * square, horner(square, coefficients), x);
}

Whole nearest_whole(const Expr& x, double factor, int offset) {
  // Floats near this one are 1 apart, so adding it rounds off the fraction.
  const double shifter = std::ldexp(1.5, Format(x).fraction_bits) + offset;
  const Expr shifted = factor == 1 ? x + shifter : fma(x, factor, shifter);
  return {shifted - shifter, bits_of(shifted)};
}

Expr subtract_multiple(const Expr& x, const Expr& n, const Numbers& parts) {
  Expr rest = x;
  for (const double part : parts.of(x)) rest = fma(n, -part, rest);
  return rest;
}

}  // namespace texc::maths
