#include "maths/half.h"

#include <bit>

#include "base/half.h"
#include "maths/floats.h"
#include "texc/maths.h"

namespace texc::maths {

using namespace ir;

namespace {

/// How many more fraction bits `float32` has than `float16`.
constexpr int extra_bits = 13;
constexpr std::uint32_t float32_infinity = 0x7F800000;
constexpr std::uint32_t float16_infinity = 0x7C00;
constexpr std::uint32_t float16_nan = 0x7E00;
constexpr std::uint32_t half_sign = 0x8000;

Expr decode_float16(const Expr& bits) {
  const Expr magnitude = (bits & (half_sign - 1)) << extra_bits;
  // A product corrects the exponent's bias, and normalises denormals on the way.
  const Expr finite = bits_of(from_bits(magnitude, Float32) * 0x1p112);
  const Expr value =
      select(magnitude < (float16_infinity << extra_bits), finite, magnitude | float32_infinity);
  return value | (bits & half_sign) << 16;
}

Expr encode_float16(const Expr& x) {
  constexpr float least_normal = 0x1p-14F;
  const Expr magnitude = at_most(abs(x), 0x1p16);  // This bound encodes as infinity.
  const Expr exponent = bits_of(at_least(magnitude, least_normal)) & float32_infinity;
  // Floats near the shifter are as far apart as float16 values near `x`, so the sum rounds.
  const Expr shifter = exponent + (extra_bits << 23);
  const Expr significand = bits_of(magnitude + from_bits(shifter, Float32)) - shifter;
  const Expr bits =
      ((exponent - std::bit_cast<std::uint32_t>(least_normal)) >> extra_bits) + significand;
  return select(isnan(x), float16_nan, bits) | sign_of(x) >> 16;
}

Expr encode_bfloat16(const Expr& x) {
  constexpr std::uint32_t quiet_bit = 0x400000;
  const Expr bits = bits_of(x);
  const Expr rounded = bits + 0x7FFF + (bits >> 16 & 1);
  return select(isnan(x), bits | quiet_bit, rounded) >> 16;
}

// Rounding "to odd" truncates, and sets the last bit if anything was lost. Unlike rounding to
// nearest it never creates a tie, so a second, coarser rounding gives what a single one would.

Expr float64_to_odd_float32(const Expr& x) {
  const Expr nearest = cast(x, Float32);
  const Expr back = cast(nearest, Float64);
  const Expr truncated = bits_of(nearest) - cast(abs(back) > abs(x), UInt32);
  return from_bits(truncated | cast(back != x, UInt32), Float32);
}

Expr integer_to_odd_float64(const Expr& x) {
  Expr nearest = cast(x, Float64);
  if (size_of(x.dtype()) < 8) return nearest;
  constexpr int lost = 0x7FF;  // The low bits, for which 53 may leave no room.
  const Expr odd = (x | ((x & lost) + lost)) >> 11 << 11;
  return select(abs(nearest) < 0x1p53, nearest, cast(odd, Float64));
}

/// A `float32` that rounds to `dtype` as `x` does.
Expr to_float32(const Expr& x, DType dtype, const Target& target) {
  if (is_half(x.dtype())) return widen(x, target);
  if (x.dtype() == Float64) return float64_to_odd_float32(x);
  // An integer too long for float32 overflows float16 however it is rounded.
  if (is_integer(x.dtype()) && size_of(x.dtype()) >= 4 && dtype == BFloat16) {
    return float64_to_odd_float32(integer_to_odd_float64(x));
  }
  return cast(x, Float32);
}

}  // namespace

Expr widen(const Expr& x, const Target& target) {
  if (is_const(x)) return make_float(x->type.with(Float32), x->float_value());
  if (x.dtype() == Float16 && target.converts_float16) return cast(x, Float32);
  const Expr bits = cast(bits_of(x), UInt32);
  return from_bits(x.dtype() == Float16 ? decode_float16(bits) : bits << 16, Float32);
}

Expr narrow(const Expr& x, DType dtype, const Target& target) {
  const Expr wide = to_float32(x, dtype, target);
  if (dtype == Float16 && target.converts_float16) return cast(wide, Float16);
  if (target.gpu && target.gpu->architecture >= 80) return cast(wide, dtype);
  const Expr bits = dtype == Float16 ? encode_float16(wide) : encode_bfloat16(wide);
  return from_bits(cast(bits, UInt16), dtype);
}

}  // namespace texc::maths
