#pragma once

#include <vector>

#include "ir/node.h"
#include "texc/reduce.h"

namespace texc::schedule {

/// Marks an `Op::Opaque` whose operand is NaN or not above zero.
inline constexpr std::int64_t nonpositive = 1;
/// Marks an `Op::Div` of a number from 0 to 1 by a number from 1 to 2^58, unless either is NaN.
inline constexpr std::int64_t share_of_total = 1;

/// A stage's value with marks on the two steps of a softmax for which there is cheaper code.
///
/// - `exp(x - max(x))` cannot overflow.
/// - Dividing that by its sum, which is the same along the last of `axes`, needs no divider.
Expr mark_normalisation(const Expr& value, const std::vector<Axis>& axes);

}  // namespace texc::schedule
