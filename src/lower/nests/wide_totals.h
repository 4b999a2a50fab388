#pragma once

// Where a sum of `float32` goes through memory at each of many steps, its total is kept in
// `float64`.

#include <optional>
#include <vector>

#include "lower/nests/loop_nest.h"

namespace texc::lowering {

/// A scan whose results are all sums of `float32`. Adding each term to the rounded result before it
/// would drift.
struct RunningSums {
  Expr has_earlier;          ///< False at the first step.
  std::vector<Expr> starts;  ///< In `float64`, as are the terms.
  std::vector<Expr> terms;
};

std::optional<RunningSums> running_sums_of(const schedule::Nest& nest);

/// Whether a sum of `float32` may have so many short blocks that adding those up would drift. A
/// contraction does not count: its blocks are long, and its totals are much of its traffic.
bool needs_wide_blocks(const LoopNest& loops);

}  // namespace texc::lowering
