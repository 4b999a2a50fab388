#include "fuzz/judge/bounds.h"

#include "base/half.h"
#include "ir/typing.h"

namespace texc::fuzz {

double rounding_error(DType dtype) {
  if (is_half(dtype)) return dtype == Float16 ? 0x1p-11 : 0x1p-8;
  return ir::part_type(dtype) == Float32 ? 0x1p-24 : 0x1p-53;
}

double largest(DType dtype) {
  const int exponent = dtype == Float16 ? 15 : ir::part_type(dtype) == Float64 ? 1023 : 127;
  return std::ldexp(2 - 2 * rounding_error(dtype), exponent);
}

double least_positive(DType dtype) {
  if (is_half(dtype)) return dtype == Float16 ? 0x1p-24 : 0x1p-133;
  return ir::part_type(dtype) == Float32 ? 0x1p-149 : 0x1p-1074;
}

Bounds within(long double low, long double high, long double error, DType dtype) {
  const auto nearest = [&](long double x) {
    return round_to(ir::part_type(dtype), static_cast<double>(x));
  };
  return Bounds{nearest(low - error), nearest(high + error)}.with_either_zero();
}

Bounds widened(Bounds x, DType dtype, double ulps) {
  if (std::isnan(x.low)) return x;
  // An infinite end may stand for a finite number that has overflowed.
  const auto raised = [&](double end) {
    end = std::max(end, -largest(dtype));
    const double ulp = std::max(2 * rounding_error(dtype) * std::abs(end), least_positive(dtype));
    return round_to(dtype, end + ulps * ulp);
  };
  return Bounds{-raised(-x.low), raised(x.high)}.with_either_zero();
}

}  // namespace texc::fuzz
