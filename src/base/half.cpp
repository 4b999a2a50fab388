#include "base/half.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace texc {
namespace {

struct Format {
  int fraction_bits;
  int bias;

  explicit Format(DType dtype)
      : fraction_bits(dtype == Float16 ? 10 : 7), bias(dtype == Float16 ? 15 : 127) {}
  int infinity() const { return (2 * bias + 1) << fraction_bits; }
};

constexpr int sign_bit = 0x8000;

}  // namespace

std::uint16_t encode_half(DType dtype, double value) {
  const Format format(dtype);
  int bits = format.infinity();
  if (std::isnan(value)) {
    bits |= 1 << (format.fraction_bits - 1);
  } else if (std::abs(value) < std::ldexp(2.0, format.bias)) {
    // The leading one of the significand, and any carry from rounding, add to the exponent field.
    const int exponent = std::max(std::ilogb(value), 1 - format.bias);
    const double significand = std::ldexp(std::abs(value), format.fraction_bits - exponent);
    bits = ((exponent + format.bias - 1) << format.fraction_bits) +
           static_cast<int>(std::nearbyint(significand));
  }
  return static_cast<std::uint16_t>(std::signbit(value) ? bits | sign_bit : bits);
}

double decode_half(DType dtype, std::uint16_t bits) {
  const Format format(dtype);
  const int magnitude = bits & (sign_bit - 1);
  double value = std::numeric_limits<double>::infinity();
  if (magnitude > format.infinity()) {
    value = std::numeric_limits<double>::quiet_NaN();
  } else if (magnitude < format.infinity()) {
    const int field = std::max(magnitude >> format.fraction_bits, 1);
    const int significand = magnitude - ((field - 1) << format.fraction_bits);
    value = std::ldexp(significand, field - format.bias - format.fraction_bits);
  }
  return (bits & sign_bit) != 0 ? -value : value;
}

double round_to(DType dtype, double value) {
  if (is_half(dtype)) return decode_half(dtype, encode_half(dtype, value));
  return dtype == Float32 ? static_cast<float>(value) : value;
}

}  // namespace texc
