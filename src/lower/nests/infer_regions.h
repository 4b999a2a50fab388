#pragma once

#include "ir/interval.h"
#include "lower/nests/loop_nest.h"
#include "schedule/plan.h"

namespace texc::lowering {

/// The loops of every nest. One that is not attached covers its whole shape; an attached one covers
/// a box around all that is read of it in one step there.
LoopNests infer_regions(const schedule::Plan& plan);

/// The indices along one of a recurrence's axes that it reaches within its outermost `depth` loops.
ir::Interval share_within(const LoopNest& recurrence, std::size_t axis, std::size_t depth,
                          ir::Simplifier& simplifier);
/// The least positive constant that `e` is proved not to exceed, if there is a small one.
Expr constant_bound(const Expr& e, ir::Simplifier& simplifier);

}  // namespace texc::lowering
