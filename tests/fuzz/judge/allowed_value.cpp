#include "fuzz/judge/allowed_value.h"

#include <complex>

#include "base/half.h"
#include "ir/typing.h"

namespace texc::fuzz {
namespace {

using interpreter::Scalar;
using ir::MathFunction;
using ir::Op;

/// The limit on maths functions, with room for the C library's error and the rounding of the ends.
constexpr double function_ulps = 6;

Bounds magnitudes(Bounds x) {
  if (x.is_anything() || std::isnan(x.low)) return x;
  return {x.has_zero() ? 0 : std::min(std::abs(x.low), std::abs(x.high)), x.magnitude()};
}

Bounds rounded(Op op, DType dtype, Bounds a, Bounds b) {
  if (op == Op::Abs) return magnitudes(a);
  if (op == Op::Div && b.has_both_signs() && !std::isnan(a.low)) return Bounds::anything();
  const Bounds result = from_corners(a, b, [&](double x, double y) {
    return interpreter::arithmetic(op, dtype, Scalar::of(x), Scalar::of(y)).real();
  });
  // Of two zeros that differ in sign, a minimum or a maximum may give either.
  const bool may_tie = (a.holds(0.0) && b.holds(-0.0)) || (a.holds(-0.0) && b.holds(0.0));
  return (op == Op::Min || op == Op::Max) && may_tie ? result.with_either_zero() : result;
}

Bounds function(MathFunction f, DType dtype, Bounds a, Bounds b) {
  using enum MathFunction;
  const auto exactly = [&](double x, double y) {
    return interpreter::math(f, dtype, Scalar::of(x), Scalar::of(y)).real();
  };
  const bool is_point = a.is_point() && b.is_point();
  const bool jumps = f == Tan || f == Atan2 || f == Fmod || (f == Pow && !(a.low > 0)) ||
                     (f == Rsqrt && a.has_both_signs());
  if (jumps && !is_point) return Bounds::anything();
  if (f == Cosh) a = b = magnitudes(a);

  Bounds result = from_corners(a, b, exactly);
  if ((f == Sin || f == Cos) && !is_point)
    result = {result.low - (a.high - a.low), result.high + (a.high - a.low)};
  const auto is_end = [](Bounds x) { return x.is_point() && (x.low == 0 || std::isinf(x.low)); };
  if (f <= Sqrt || f == Fmod || (is_end(a) && is_end(result))) return result;
  return widened(result, dtype, is_half(dtype) ? 1 : function_ulps);
}

Allowed truth(Bounds outcome) {
  return outcome.is_point() ? Allowed{outcome.low != 0 ? 1 : 0} : Allowed::anything();
}

/// From 0, if they cannot be equal, to 1, if they can.
Bounds equality(Bounds a, Bounds b) {
  const bool meet = a.low <= b.high && b.low <= a.high;
  return {meet && a.is_point() && b.is_point() ? 1.0 : 0.0, meet ? 1.0 : 0.0};
}

Allowed converted(DType from, DType to, const Allowed& x) {
  if (!is_inexact(from)) return Allowed::just(to, interpreter::convert(from, to, {x.bits}));
  // A sum of halves takes their products in float32.
  if (is_half(from) && to == Float32) return x;
  const Scalar low = interpreter::convert(from, to, Scalar::of(x.real.low, x.imag.low));
  const Scalar high = interpreter::convert(from, to, Scalar::of(x.real.high, x.imag.high));
  if (is_inexact(to)) return {0, {low.real(), high.real()}, {low.imag, high.imag}};
  const bool may_be_zero = to == Bool && !x.real.is_point() && x.real.has_zero();
  return low.bits == high.bits && !may_be_zero ? Allowed{low.bits} : Allowed::anything();
}

Allowed complex_quotient(DType dtype, const Allowed& a, const Allowed& b) {
  const std::complex<double> x(a.real.low, a.imag.low);
  const std::complex<double> y(b.real.low, b.imag.low);
  const auto is_tame = [](const Allowed& z, double size) {
    return z.real.is_point() && z.imag.is_point() && size > 1e-15 && size < 1e15;
  };
  if (!is_tame(a, x == 0.0 ? 1 : std::abs(x)) || !is_tame(b, std::abs(y)))
    return Allowed::anything();
  const std::complex<double> z = x / y;
  const double error = 16 * rounding_error(dtype) * std::abs(z);
  return {0, within(z.real(), z.real(), error, dtype), within(z.imag(), z.imag(), error, dtype)};
}

Allowed on_complex(Op op, DType dtype, const Allowed& a, const Allowed& b) {
  const DType part = ir::part_type(dtype);
  const auto times = [&](Bounds x, Bounds y) { return Product{part, x, y}.unrounded(); };
  switch (op) {
    case Op::Real: return {0, a.real};
    case Op::Imag: return {0, a.imag};
    case Op::Div: return complex_quotient(dtype, a, b);
    case Op::Mul: {
      const std::array products{times(a.real, b.real), times(a.imag, b.imag), times(a.real, b.imag),
                                times(a.imag, b.real)};
      return {0, rounded(Op::Sub, part, products[0], products[1]),
              rounded(Op::Add, part, products[2], products[3]), std::nullopt, products};
    }
    default: return {0, rounded(op, part, a.real, b.real), rounded(op, part, a.imag, b.imag)};
  }
}

}  // namespace

Bounds Product::unrounded() const {
  const Bounds product = rounded(Op::Mul, dtype, first, second);
  if (!first.is_point() || !second.is_point()) return widened(product, dtype, 1);
  const double a = first.low;
  const double b = second.low;
  // What a product below the normal doubles has lost may be too small for `fma` to show.
  const bool is_exact = !std::isfinite(a) || !std::isfinite(b) || a == 0 || b == 0 ||
                        (std::fma(a, b, -product.low) == 0 && product.magnitude() > 0x1p-900);
  return is_exact ? product : widened(product, dtype, 1);
}

Allowed Allowed::just(DType dtype, Scalar value) {
  if (!is_inexact(dtype)) return {value.bits};
  return {0, {value.real(), value.real()}, {value.imag, value.imag}};
}

bool Allowed::holds(DType dtype, Scalar value) const {
  if (!is_inexact(dtype)) return is_anything() || bits == value.bits;
  return real.holds(value.real()) && (is_float(dtype) || imag.holds(value.imag));
}

Allowed apply(const ir::Node& node, const Allowed& a, const Allowed& b) {
  const Op op = node.op;
  const DType dtype = node.operands[0].dtype();
  if (a.is_anything() || b.is_anything()) return Allowed::anything();
  // The fuzzer's only bitcasts are between integers.
  if (op == Op::Cast || op == Op::Bitcast) return converted(dtype, node.type.dtype, a);
  if (!is_inexact(dtype)) return {interpreter::arithmetic(op, dtype, {a.bits}, {b.bits}).bits};

  if (op == Op::Eq || op == Op::Ne) {
    // How `isnan` is written.
    const bool is_itself = node.operands[0].same_as(node.operands[1]);
    const auto equal = [&](Bounds x, Bounds y) {
      return is_itself ? equality({x.low, x.low}, {x.low, x.low}) : equality(x, y);
    };
    const Bounds real = equal(a.real, b.real);
    const Bounds imag = equal(a.imag, b.imag);
    const double differ = op == Op::Ne ? 1 : 0;
    return truth({real.low * imag.low - differ, real.high * imag.high - differ});
  }
  if (is_complex(dtype)) return on_complex(op, dtype, a, b);
  switch (op) {
    case Op::Lt:
    case Op::Le:
      return truth(from_corners(a.real, b.real, [&](double x, double y) {
        return (op == Op::Lt ? x < y : x <= y) ? 1.0 : 0.0;
      }));
    case Op::Complex: return {0, a.real, b.real};
    case Op::Math:
      return {0, function(static_cast<MathFunction>(node.value), dtype, a.real, b.real)};
    case Op::Mul:
      return {0, rounded(op, dtype, a.real, b.real), {}, Product{dtype, a.real, b.real}};
    default: return {0, rounded(op, dtype, a.real, b.real)};
  }
}

}  // namespace texc::fuzz
