#pragma once

#include <cstdint>
#include <map>

#include "ir/graph.h"
#include "ir/walk.h"

namespace texc::measure {

/// The values that suit an integer tensor.
struct IndexRange {
  std::int64_t least;
  std::int64_t most;
  /// Whether it bounds loops at both ends, as the row starts of a sparse matrix do.
  bool sorted = false;
};

using IndexRanges = std::map<const ir::Stage*, IndexRange>;

/// For each placeholder whose values reach an index or the bounds of an axis, the values that keep
/// the accesses in range. This works back through simple arithmetic and through stages. It only
/// chooses test data: where it fails, the kernel's own checks report the bad index.
IndexRanges index_ranges(const ir::Graph& graph, ir::Substituter& with_sizes);

}  // namespace texc::measure
