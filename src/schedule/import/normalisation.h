#pragma once

#include <vector>

#include "ir/node.h"
#include "texc/reduce.h"

namespace texc::schedule {

/// A stage's value with marks on the two steps of a softmax for which there is cheaper code.
///
/// - `exp(x - max(x))` cannot overflow.
/// - Dividing that by its sum, which is the same along the last of `axes`, needs no divider.
Expr mark_normalisation(const Expr& value, const std::vector<Axis>& axes);

}  // namespace texc::schedule
