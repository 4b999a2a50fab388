#pragma once

// Import proves a load in range where it stands. A directive that moves the load, or computes it
// at more points, has to keep it safe:
//
//     X[i + 1]        ->        select(i + 1 < n, X[i + 1], 0)

#include <vector>

#include "schedule/plan.h"

namespace texc::schedule {

/// The indices that a buffer has along each dimension.
std::vector<Axis> ranges_of(const Plan& plan, const ir::BufferPtr& buffer);

/// `value` for any point of `axes`: a read that may be out of range there gives zero. That it was
/// in range may have rested on its nest's `where`, or on another axis having a step.
Expr with_safe_reads(const Plan& plan, const std::vector<Axis>& axes, const Expr& value);

/// The same for an expression that leaves the selects which guard its reads.
Expr without_guards(const Plan& plan, const std::vector<Axis>& axes, const Expr& e);

}  // namespace texc::schedule
