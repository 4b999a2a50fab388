#include "instructions/float_formats.h"

#include <algorithm>
#include <cfenv>

namespace texc::sim {
namespace {

struct Format {
  int fraction_bits;
  int bias;

  std::uint64_t infinity() const {
    return std::uint64_t{2 * static_cast<unsigned>(bias) + 1} << fraction_bits;
  }
};

Format format_of(Type type) {
  return type == kF16 ? Format{10, 15} : type == kBF16 ? Format{7, 127} : Format{23, 127};
}

}  // namespace

double widen(std::uint64_t bits, Type type) {
  if (type == kF64) return std::bit_cast<double>(bits);
  if (type == kF32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  if (type == kBF16) return std::bit_cast<float>(static_cast<std::uint32_t>(bits << 16));
  const std::uint64_t magnitude = bits & 0x7fff;
  double value = static_cast<double>(magnitude) * 0x1p-24;
  if (magnitude >= 0x400)
    value = std::bit_cast<double>((magnitude << 42) + (std::uint64_t{1023 - 15} << 52));
  if (magnitude >= 0x7c00)
    value = magnitude == 0x7c00 ? HUGE_VAL : std::numeric_limits<double>::quiet_NaN();
  return (bits & 0x8000) != 0 ? -value : value;
}

std::uint64_t narrow(double value, Type type, Rounding rounding) {
  const auto bits = std::bit_cast<std::uint64_t>(value);
  if (type == kF64) return bits;
  const std::uint64_t sign_bit = std::uint64_t{1} << (type.bits - 1);
  if (std::isnan(value)) return sign_bit - 1;
  const Format format = format_of(type);
  const std::uint64_t sign = std::signbit(value) ? sign_bit : 0;
  if (std::isinf(value)) return sign | format.infinity();
  if (value == 0) return sign;

  // A carry out of the fraction moves to the next exponent, or from subnormal to normal, by itself.
  const int exponent = static_cast<int>(bits >> 52 & 0x7ff) - 1023 + format.bias;
  const std::uint64_t significand = (bits & ((std::uint64_t{1} << 52) - 1)) | std::uint64_t{1}
                                                                                  << 52;
  const int dropped = std::min(52 - format.fraction_bits + std::max(0, 1 - exponent), 63);
  const std::uint64_t half = std::uint64_t{1} << (dropped - 1);
  const std::uint64_t rest = significand & (2 * half - 1);
  std::uint64_t magnitude =
      (static_cast<std::uint64_t>(std::max(exponent - 1, 0)) << format.fraction_bits) +
      (significand >> dropped);
  const bool nearest = rounding == Rounding::Nearest;
  const bool away = rounding == (sign != 0 ? Rounding::Down : Rounding::Up);
  if (nearest ? rest + (magnitude & 1) > half : away && rest != 0) ++magnitude;
  return sign | std::min(magnitude, format.infinity() - (nearest || away ? 0 : 1));
}

RoundingScope::RoundingScope(Rounding rounding) : rounding_(rounding) {
  constexpr int kModes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  if (rounding != Rounding::Nearest) std::fesetround(kModes[static_cast<int>(rounding)]);
}

RoundingScope::~RoundingScope() {
  if (rounding_ != Rounding::Nearest) std::fesetround(FE_TONEAREST);
}

}  // namespace texc::sim
