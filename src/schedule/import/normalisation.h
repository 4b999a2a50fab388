#pragma once

#include <vector>

#include "ir/node.h"
#include "texc/reduce.h"

namespace texc::schedule {

/// Marks an `Op::Opaque` whose operand is NaN or not above zero.
inline constexpr std::int64_t nonpositive = 1;
/// Marks an `Op::Div` that may multiply by a reciprocal.
inline constexpr std::int64_t by_reciprocal = 1;

/// A stage's value with marks on two idioms that normalise a row, for which there is cheaper code.
/// It runs on the tensor graph, so that every copy of the stage rounds alike.
///
/// - `exp(x - max(x))` cannot overflow.
/// - In `x / sum(y)`, the divisor may be the same along the last of `axes`.
Expr mark_normalisation(const Expr& value, const std::vector<Axis>& axes);

}  // namespace texc::schedule
