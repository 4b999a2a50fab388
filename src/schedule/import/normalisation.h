#pragma once

#include <vector>

#include "ir/node.h"
#include "texc/reduce.h"

namespace texc::schedule {

/// Marks an `Op::Opaque` whose operand is NaN or not above zero.
inline constexpr std::int64_t nonpositive = 1;

/// A stage's value with cheaper forms of two idioms that normalise a row. It runs on the tensor
/// graph, so that every copy of the stage rounds alike.
///
/// - In `exp(x - max(x))` the operand is marked, as the result cannot overflow.
/// - `x / sum(y)` multiplies by a reciprocal, if that is the same along the last of `axes`.
Expr cheapen_normalisation(const Expr& value, const std::vector<Axis>& axes);

}  // namespace texc::schedule
