#pragma once

// A reducer that is not associative has one right result: that of the plain loops, which combine
// each element in turn with the total so far.

#include "schedule/plan.h"
#include "texc/schedule.h"

namespace texc::schedule {

inline bool needs_plain_order(const Nest& nest) {
  return nest.combiner != nullptr && !nest.combiner->is_associative();
}

/// Whether the nest's loops combine its elements in any other order or grouping than the plain
/// ones.
bool is_regrouped(const Nest& nest);

/// Whether some version of `schedule` regroups a nest of the plain plan that needs the plain order.
bool breaks_plain_order(const Plan& plan, const Schedule& schedule);

/// Adds a comment with the counterexample of each nest that needs the plain order.
void explain_plain_order(const Plan& plan, Schedule& schedule);

}  // namespace texc::schedule
