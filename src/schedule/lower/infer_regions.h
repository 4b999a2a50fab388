#pragma once

#include <unordered_map>

#include "schedule/lower/loop_nest.h"
#include "schedule/plan.h"

namespace texc::schedule {

using LoopNests = std::unordered_map<NestId, LoopNest>;

/// The loops of every nest. One without a site covers its whole shape; one with a site covers a box
/// around all that is read of it in one step there.
LoopNests infer_regions(const Plan& plan);

}  // namespace texc::schedule
