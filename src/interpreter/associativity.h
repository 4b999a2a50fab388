#pragma once

// Schedules regroup reductions, which is right only if the reducer is associative. Nothing proves
// that of a user's own, so it is tried on sample values.

#include "ir/graph.h"

namespace texc::interpreter {

/// `graph`, with a `counterexample` on each combiner of a reduction or a scatter whose result was
/// seen to depend on the grouping by more than rounding. It must hold no complex numbers.
ir::Graph mark_non_associative(const ir::Graph& graph);

}  // namespace texc::interpreter
