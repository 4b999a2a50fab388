#pragma once

// What lies around a nest that `compute_at` has attached.

#include <vector>

#include "lower/nests/loop_nest.h"
#include "schedule/plan.h"

namespace texc::lowering {

/// The variables of all the nests around this one, outermost first.
std::vector<Axis> variables_around(const schedule::Plan& plan, const LoopNests& loops,
                                   const schedule::Nest& nest);

/// The variables that change between a loop and a read by `reader`, outermost first.
std::vector<Axis> variables_below(const schedule::Plan& plan, const LoopNests& loops,
                                  const schedule::LoopId& at, schedule::NestId reader);

/// The variables around the nest that tell a block's threads apart, outermost first.
std::vector<Axis> thread_variables(const schedule::Plan& plan, const LoopNests& loops,
                                   const schedule::Nest& nest);

}  // namespace texc::lowering
