#include "fuzz/judge/allowed_value.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "base/half.h"
#include "ir/typing.h"

namespace texc::fuzz {
namespace {

using interpreter::Scalar;
using ir::MathFunction;
using ir::Op;

constexpr Bounds any_float{-infinity, infinity};
/// The limit on maths functions, with room for the C library's error and the rounding of the ends.
constexpr double function_ulps = 6;

double least_positive(DType dtype) {
  if (is_half(dtype)) return dtype == Float16 ? 0x1p-24 : 0x1p-133;
  return dtype == Float32 ? 0x1p-149 : 0x1p-1074;
}

/// The greatest power of two that divides a point; 0 for an interval.
double grain_of(Bounds x) {
  if (!x.is_point() || !std::isfinite(x.low)) return 0;
  if (x.low == 0) return infinity;
  int exponent = 0;
  const auto digits = static_cast<std::uint64_t>(std::frexp(std::abs(x.low), &exponent) * 0x1p53);
  return std::ldexp(1.0, exponent - 53 + std::countr_zero(digits));
}

/// For a function that is monotone in each operand.
template <typename F>
Bounds from_corners(Bounds a, Bounds b, const F& f) {
  if (a.is_anything() || b.is_anything()) return any_float;
  const double first = f(a.low, b.low);
  if (a.is_point() && b.is_point()) return {first, first};
  const std::array corners{first, f(a.low, b.high), f(a.high, b.low), f(a.high, b.high)};
  const auto nans = std::ranges::count_if(corners, [](double x) { return std::isnan(x); });
  if (nans > 0) return nans == 4 ? Bounds{first, first} : any_float;
  return {std::ranges::min(corners), std::ranges::max(corners)};
}

/// An infinite end may stand for a finite number that has overflowed.
Bounds widened(Bounds x, DType dtype, double ulps) {
  if (std::isnan(x.low)) return x;
  const auto raised = [&](double end) {
    end = std::max(end, -largest(dtype));
    const double ulp = std::max(2 * rounding_error(dtype) * std::abs(end), least_positive(dtype));
    return round_to(dtype, end + ulps * ulp);
  };
  return {-raised(-x.low), raised(x.high)};
}

Bounds magnitudes(Bounds x) {
  if (x.is_anything() || std::isnan(x.low)) return x;
  return {x.holds(0) ? 0 : std::min(std::abs(x.low), std::abs(x.high)), x.magnitude()};
}

Bounds rounded(Op op, DType dtype, Bounds a, Bounds b) {
  if (op == Op::Abs) return magnitudes(a);
  // Nothing fixes the sign of a zero.
  if (op == Op::Div && b.holds(0) && !(b.is_point() && a.is_point() && !(std::abs(a.low) > 0)))
    return any_float;
  return from_corners(a, b, [&](double x, double y) {
    return interpreter::arithmetic(op, dtype, Scalar::of(x), Scalar::of(y)).real();
  });
}

Bounds unrounded_product(DType dtype, Bounds a, Bounds b) {
  const Bounds product = rounded(Op::Mul, dtype, a, b);
  const bool is_exact =
      a.is_point() && b.is_point() &&
      (!std::isfinite(a.low) || !std::isfinite(b.low) || std::fma(a.low, b.low, -product.low) == 0);
  return is_exact ? product : widened(product, dtype, 1);
}

Bounds function(MathFunction f, DType dtype, Bounds a, Bounds b) {
  using enum MathFunction;
  const auto exactly = [&](double x, double y) {
    return interpreter::math(f, dtype, Scalar::of(x), Scalar::of(y)).real();
  };
  const bool is_point = a.is_point() && b.is_point();
  const bool sees_sign_of_zero = f == Rsqrt || f == Atan2 || (f == Pow && b.low < 0);
  const bool jumps = f == Tan || f == Atan2 || f == Fmod || (f == Pow && !(a.low > 0));
  if ((sees_sign_of_zero && a.holds(0)) || (jumps && !is_point)) return any_float;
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
  if (!is_float(from) && !is_complex(from))
    return Allowed::just(to, interpreter::convert(from, to, {x.bits}));
  const Scalar low = interpreter::convert(from, to, Scalar::of(x.real.low, x.imag.low));
  const Scalar high = interpreter::convert(from, to, Scalar::of(x.real.high, x.imag.high));
  if (is_float(to) || is_complex(to)) return {0, {low.real(), high.real()}, {low.imag, high.imag}};
  const bool may_be_zero = to == Bool && !x.real.is_point() && x.real.holds(0);
  return low.bits == high.bits && !may_be_zero ? Allowed{low.bits} : Allowed::anything();
}

Allowed complex_quotient(DType dtype, const Allowed& a, const Allowed& b) {
  const DType part = ir::part_type(dtype);
  const std::complex<double> x(a.real.low, a.imag.low);
  const std::complex<double> y(b.real.low, b.imag.low);
  const auto is_tame = [](double size) { return size > 1e-15 && size < 1e15; };
  if (!a.is_point() || !b.is_point() || !is_tame(std::abs(y)) ||
      !(x == 0.0 || is_tame(std::abs(x))))
    return Allowed::anything();
  const std::complex<double> z = x / y;
  const double error = 16 * rounding_error(part) * std::abs(z);
  return {0, {z.real() - error, z.real() + error}, {z.imag() - error, z.imag() + error}};
}

Allowed on_complex(Op op, DType dtype, const Allowed& a, const Allowed& b) {
  const DType part = ir::part_type(dtype);
  const auto times = [&](Bounds x, Bounds y) { return unrounded_product(part, x, y); };
  switch (op) {
    case Op::Real: return {0, a.real};
    case Op::Imag: return {0, a.imag};
    case Op::Div: return complex_quotient(dtype, a, b);
    case Op::Mul:
      return {0, rounded(Op::Sub, part, times(a.real, b.real), times(a.imag, b.imag)),
              rounded(Op::Add, part, times(a.real, b.imag), times(a.imag, b.real))};
    default: return {0, rounded(op, part, a.real, b.real), rounded(op, part, a.imag, b.imag)};
  }
}

}  // namespace

bool Bounds::holds(double x) const {
  return is_anything() || (std::isnan(x) ? std::isnan(low) : low <= x && x <= high);
}

double Bounds::magnitude() const { return std::max(std::abs(low), std::abs(high)); }

Allowed Allowed::just(DType dtype, Scalar value) {
  if (!is_float(dtype) && !is_complex(dtype)) return {value.bits};
  return {0, {value.real(), value.real()}, {value.imag, value.imag}};
}

bool Allowed::holds(DType dtype, Scalar value) const {
  if (!is_float(dtype) && !is_complex(dtype)) return is_anything() || bits == value.bits;
  return real.holds(value.real()) && (is_float(dtype) || imag.holds(value.imag));
}

double rounding_error(DType dtype) {
  if (is_half(dtype)) return dtype == Float16 ? 0x1p-11 : 0x1p-8;
  return ir::part_type(dtype) == Float32 ? 0x1p-24 : 0x1p-53;
}

double largest(DType dtype) {
  const int exponent = dtype == Float16 ? 15 : ir::part_type(dtype) == Float64 ? 1023 : 127;
  return std::ldexp(2 - 2 * rounding_error(dtype), exponent);
}

Allowed apply(const ir::Node& node, DType dtype, const Allowed& a, const Allowed& b,
              bool ends_stage) {
  const Op op = node.op;
  if (a.is_anything() || b.is_anything()) return Allowed::anything();
  if (op == Op::Cast) return converted(dtype, node.type.dtype, a);
  if (!is_float(dtype) && !is_complex(dtype))
    return {interpreter::arithmetic(op, dtype, {a.bits}, {b.bits}).bits};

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
    default: break;
  }
  if (op == Op::Mul && !ends_stage) return {0, unrounded_product(dtype, a.real, b.real)};
  const Bounds result = rounded(op, dtype, a.real, b.real);
  return {0, op == Op::Div && ends_stage ? widened(result, dtype, 2) : result};
}

void AllowedSum::add(Bounds term) {
  if (term.is_point() && !std::isfinite(term.low)) {
    not_finite_ += term.low;
    return;
  }
  finite_ = {finite_.low + term.low, finite_.high + term.high};
  ++count_;
  partial_sums_ = {partial_sums_.size + term.magnitude(),
                   std::min(partial_sums_.grain, grain_of(term))};
}

void AllowedSum::note_factors(Bounds a, Bounds b) {
  for (const auto& [scale, x] : {std::pair(&first_factors_, a), std::pair(&second_factors_, b)}) {
    if (std::isfinite(x.magnitude()))
      *scale = {std::max(scale->size, x.magnitude()), std::min(scale->grain, grain_of(x))};
  }
}

Bounds AllowedSum::result(DType dtype) const {
  if (!(partial_sums_.size < largest(dtype) / 2)) return any_float;
  if (not_finite_ != 0) return {not_finite_, not_finite_};
  // Winograd's transforms add up to eight data, and halve the weights up to three times.
  const double transformed = first_factors_.size * second_factors_.size * 16 * count_;
  const double unit = rounding_error(dtype);
  const bool is_exact =
      partial_sums_.size * unit < partial_sums_.grain &&
      (transformed == 0 || transformed * unit < first_factors_.grain * second_factors_.grain / 8);
  if (is_exact) return finite_;
  // Twice the classic bound, as this sum is itself rounded.
  const double error = 2 * (unit * partial_sums_.size * (count_ + 1) + unit * transformed +
                            count_ * least_positive(dtype));
  return {round_to(dtype, finite_.low - error), round_to(dtype, finite_.high + error)};
}

}  // namespace texc::fuzz
