#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "machine/kernel.h"

namespace texc::sim {

/// The bits of a float32 that `.tf32` keeps: all but the last 13 of the fraction.
inline constexpr std::uint32_t kTf32Bits = 0xffffe000;

/// The value of a float of 16, 32 or 64 bits.
double widen(std::uint64_t bits, Type type);

/// The bits of the float of `type` that `value` rounds to.
std::uint64_t narrow(double value, Type type, Rounding rounding = Rounding::Nearest);

/// While one lives, the host's arithmetic rounds as it says.
class RoundingScope {
 public:
  explicit RoundingScope(Rounding rounding);
  ~RoundingScope();
  RoundingScope(const RoundingScope&) = delete;
  RoundingScope& operator=(const RoundingScope&) = delete;

 private:
  Rounding rounding_;
};

/// What `.ftz` does.
template <class T>
T flushed(T value) {
  return std::abs(value) < std::numeric_limits<T>::min() ? std::copysign(T{0}, value) : value;
}

/// What `.sat` does.
template <class T>
T saturated(T value) {
  return value > 1 ? 1 : value > 0 ? value : 0;
}

/// Single-precision arithmetic gives one NaN only; double precision keeps payloads.
template <class T>
T canonical(T value) {
  if constexpr (std::is_same_v<T, float>)
    return std::isnan(value) ? std::bit_cast<float>(0x7fffffff) : value;
  return value;
}

}  // namespace texc::sim
