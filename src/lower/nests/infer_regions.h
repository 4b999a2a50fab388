#pragma once

#include <unordered_map>

#include "lower/nests/loop_nest.h"
#include "schedule/plan.h"

namespace texc::lowering {

using LoopNests = std::unordered_map<schedule::NestId, LoopNest>;

/// The loops of every nest. One that is not attached covers its whole shape; an attached one covers
/// a box around all that is read of it in one step there.
LoopNests infer_regions(const schedule::Plan& plan);

}  // namespace texc::lowering
