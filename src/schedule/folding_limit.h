#pragma once

#include <algorithm>
#include <optional>

#include "ir/buffer.h"

namespace texc::schedule {

/// The size of a buffer, unless its shape is symbolic.
inline std::optional<double> fixed_bytes(const ir::Buffer& buffer) {
  auto bytes = static_cast<double>(size_of(buffer.dtype));
  for (const Expr& extent : buffer.shape) {
    if (!ir::is_const(extent)) return std::nullopt;
    bytes *= static_cast<double>(extent->value);
  }
  return bytes;
}

/// Whether a result that depends only on constants is small enough to be computed when the kernel
/// is built, and kept with it: it may be a widened copy of what it is made from, or a modest table.
inline bool is_worth_folding(double result_bytes, double input_bytes) {
  constexpr double most_growth = 16;
  constexpr double largest_table = 16 << 20;
  return result_bytes <= std::max(most_growth * input_bytes, largest_table);
}

}  // namespace texc::schedule
