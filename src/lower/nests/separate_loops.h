#pragma once

#include <algorithm>
#include <vector>

#include "schedule/plan.h"

namespace texc::lowering {

/// For parallel or bound loops whose steps are not independent. Calls `separate(nest, position)` on
/// each loop for which `is_dependent(nest, loop)`, outermost first. That call rewrites the loop,
/// and returns the nest that then has the remaining loops.
template <typename IsDependent, typename Separate>
void separate_loops(schedule::Plan& plan, IsDependent is_dependent, Separate separate) {
  for (std::vector<schedule::NestId> pending = plan.order(); !pending.empty();) {
    const schedule::NestId id = pending.back();
    pending.pop_back();
    const schedule::Nest& nest = plan[id];
    const auto loop = std::ranges::find_if(
        nest.loops, [&](const schedule::Loop& l) { return is_dependent(nest, l); });
    if (loop == nest.loops.end()) continue;
    const SourceScope scope(loop->location);
    pending.push_back(separate(id, static_cast<std::size_t>(loop - nest.loops.begin())));
  }
}

}  // namespace texc::lowering
