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

/// A binary operation or comparison on integer or bool constants of type `dtype`. The result is
/// right in the bits that the type keeps.
std::int64_t fold_integers(Op op, DType dtype, std::int64_t a, std::int64_t b);

}  // namespace texc::ir
