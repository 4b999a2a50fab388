#pragma once

#include <cstdint>

#include "ir/node.h"

namespace texc::ir {

/// Division that rounds down, for a positive divisor.
constexpr std::int64_t floor_div(std::int64_t a, std::int64_t b) {
  return a / b - (a % b < 0 ? 1 : 0);
}
constexpr std::int64_t ceil_div(std::int64_t a, std::int64_t b) { return floor_div(a + b - 1, b); }
constexpr std::int64_t round_up(std::int64_t a, std::int64_t b) { return ceil_div(a, b) * b; }

/// It holds any sum of two 64-bit integers.
__extension__ using Wide = __int128;

/// The number that these bits are in `dtype`.
constexpr Wide widened(DType dtype, std::int64_t bits) {
  return dtype == UInt64 ? Wide{static_cast<std::uint64_t>(bits)} : Wide{bits};
}
/// The language's `//`, which gives 0 for a divisor of 0.
constexpr Wide floor_quotient(Wide x, Wide y) {
  return y == 0 ? 0 : x / y - (x % y != 0 && (x < 0) != (y < 0) ? 1 : 0);
}

/// A binary operation or comparison on integer or bool constants of type `dtype`. The result is
/// right in the bits that the type keeps.
std::int64_t fold_integers(Op op, DType dtype, std::int64_t a, std::int64_t b);

}  // namespace texc::ir
