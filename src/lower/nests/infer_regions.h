#pragma once

#include <unordered_map>

#include "lower/nests/loop_nest.h"
#include "schedule/plan.h"

namespace texc::lowering {

using LoopNests = std::unordered_map<schedule::NestId, LoopNest>;

/// The loops of every nest. One without a site covers its whole shape; one with a site covers a box
/// around all that is read of it in one step there.
LoopNests infer_regions(const schedule::Plan& plan);

}  // namespace texc::lowering
