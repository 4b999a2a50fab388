#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "ir/reduction.h"

namespace texc::schedule {

/// A combiner that keeps one of its two tuples whole, as `argmax` does.
///
/// If that is associative, it ranks the tuples, and gives the first or the last of the best. So any
/// subsets of the elements may be reduced apart, so long as their winners meet in order.
struct Selection {
  /// In terms of the combiner's operands.
  Expr takes_later;
  /// The places in a tuple that `takes_later` looks at. The others just ride along.
  std::vector<bool> is_key;
};

std::optional<Selection> selection_of(const ir::Combiner& combiner);

}  // namespace texc::schedule
