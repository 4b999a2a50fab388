#pragma once

// What import has proved of a node, kept as its `value` for lowering.

#include <cstdint>

namespace texc::schedule {

/// Marks an `Op::Opaque` whose operand is NaN or not above zero.
inline constexpr std::int64_t nonpositive = 1;
/// Marks an `Op::Div` of a number from 0 to 1 by a number from 1 to 2^58, unless either is NaN.
inline constexpr std::int64_t share_of_total = 1;

}  // namespace texc::schedule
