#pragma once

#include <algorithm>
#include <vector>

#include "schedule/plan.h"

namespace texc::lowering {

/// Calls `separate(nest, position)` on each loop for which `is_entangled(nest, loop)`, outermost
/// first. That rewrites the loop, and returns the nest which then has the rest of them.
template <typename IsEntangled, typename Separate>
void separate_loops(schedule::Plan& plan, IsEntangled is_entangled, Separate separate) {
  for (std::vector<schedule::NestId> pending = plan.order(); !pending.empty();) {
    const schedule::NestId id = pending.back();
    pending.pop_back();
    const schedule::Nest& nest = plan[id];
    const auto loop = std::ranges::find_if(
        nest.loops, [&](const schedule::Loop& l) { return is_entangled(nest, l); });
    if (loop == nest.loops.end()) continue;
    const SourceScope scope(loop->location);
    pending.push_back(separate(id, static_cast<std::size_t>(loop - nest.loops.begin())));
  }
}

}  // namespace texc::lowering
