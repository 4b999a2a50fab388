#pragma once

#include "ir/node.h"

namespace texc::schedule {

/// Marks an `Op::Opaque` whose operand is NaN or not above zero.
inline constexpr std::int64_t nonpositive = 1;

/// A stage's value with a mark on the operand of each `exp(x - max(x))`. That cannot overflow, so
/// there is cheaper code for it.
Expr mark_normalisation(const Expr& value);

}  // namespace texc::schedule
