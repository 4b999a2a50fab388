#pragma once

// An index such as `x // 2` or `x % 2` is not linear in a vector's lanes, but it follows a pattern
// that is known when compiling.

#include "ir/node.h"

namespace texc::lowering {

/// The vector of a flat, unmasked load, as shuffles of a few contiguous loads; or undefined.
Expr load_by_pattern(const Expr& load, const Expr& lane, int lanes);

/// The vector of a condition that is a constant in each lane; or undefined.
Expr condition_by_pattern(const Expr& condition, const Expr& lane, int lanes);

/// If the parts of a word, lane after lane, are one expression of consecutive elements: that
/// expression, in terms of the part's number among them all.
Expr consecutive_parts(const Expr& word, const Expr& lane, const Expr& part);

}  // namespace texc::lowering
