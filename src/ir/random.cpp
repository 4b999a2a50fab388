// Random numbers as arithmetic on a seed and an index. Only operations that every target rounds
// alike are used, so the logarithm and the sine are spelled out here.

#include <array>
#include <numbers>

#include "base/diagnostics.h"
#include "ir/typing.h"
#include "texc/maths.h"

namespace texc {
namespace {

using Words = std::array<Expr, 4>;

Expr low_word(const Expr& x) { return cast(x, UInt32); }
Expr high_word(const Expr& x) { return cast(x >> 32, UInt32); }

Expr as_bits(const Expr& x, std::string_view role) {
  if (!is_integer(x.dtype()))
    fail("the {} of a random number must be an integer, but is {}", role, to_string(x.dtype()));
  return cast(ir::settled(x), UInt64);
}

/// Philox4x32-10, of Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3".
Words philox(const Expr& seed, const Expr& index) {
  constexpr int rounds = 10;
  constexpr std::array<std::uint32_t, 2> multipliers{0xD2511F53, 0xCD9E8D57};
  constexpr std::array<std::uint32_t, 2> key_steps{0x9E3779B9, 0xBB67AE85};
  const Expr key = as_bits(seed, "seed");
  const Expr counter = as_bits(index, "index");
  Words x{low_word(counter), high_word(counter), constant(0, UInt32), constant(0, UInt32)};
  for (std::uint32_t round = 0; round < rounds; ++round) {
    const Expr first = cast(x[0], UInt64) * multipliers[0];
    const Expr second = cast(x[2], UInt64) * multipliers[1];
    x = {high_word(second) ^ x[1] ^ (low_word(key) + round * key_steps[0]), low_word(second),
         high_word(first) ^ x[3] ^ (high_word(key) + round * key_steps[1]), low_word(first)};
  }
  return x;
}

/// The top `bits` of a word, as a float32.
Expr top_bits(const Expr& word, int bits) {
  return cast(cast(word >> (32 - bits), Int32), Float32);
}

template <std::size_t N>
Expr polynomial(const Expr& x, const std::array<double, N>& coefficients) {
  Expr sum = x * coefficients.back();
  for (std::size_t i = N - 2; i > 0; --i) sum = (sum + coefficients[i]) * x;
  return sum + coefficients.front();
}

/// Of a positive, normal float32: `x` is a power of two times a number near 1, whose logarithm is
/// twice a short series for atanh.
Expr logarithm(const Expr& x) {
  constexpr std::int32_t root_of_half = 0x3F3504F3;
  const Expr exponent = (bitcast(x, Int32) - root_of_half) >> 23;
  const Expr near_one = bitcast(bitcast(x, Int32) - (exponent << 23), Float32);
  const Expr s = (near_one - 1) / (near_one + 1);
  return cast(exponent, Float32) * std::numbers::ln2 +
         s * polynomial(s * s, std::array{2.0, 2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9});
}

/// Between -pi / 2 and pi / 2.
Expr sine(const Expr& x) {
  return x * polynomial(x * x, std::array{1.0, -1.0 / 6, 1.0 / 120, -1.0 / 5040, 1.0 / 362880,
                                          -1.0 / 39916800});
}

}  // namespace

Expr random_bits(const Expr& seed, const Expr& index) {
  const Words x = philox(seed, index);
  return cast(x[0], UInt64) | cast(x[1], UInt64) << 32;
}

Expr random_uniform(const Expr& seed, const Expr& index) {
  return top_bits(philox(seed, index)[0], 24) * 0x1p-24;
}

/// Box and Muller's method. The sine of half a turn has the distribution of a whole turn's.
Expr random_normal(const Expr& seed, const Expr& index) {
  const Words x = philox(seed, index);
  const Expr tail = (top_bits(x[0], 31) + 0.5) * 0x1p-31;
  const Expr angle = (top_bits(x[1], 23) - (0x1p22 - 0.5)) * (std::numbers::pi * 0x1p-23);
  return sqrt(abs(2 * logarithm(tail))) * sine(angle);
}

}  // namespace texc
