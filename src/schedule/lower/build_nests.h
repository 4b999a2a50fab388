#pragma once

#include "ir/statement.h"
#include "ir/target.h"
#include "schedule/lower/infer_regions.h"

namespace texc::schedule {

/// The statements of all nests, each at its site, with the buffers that they need.
ir::Block build_nests(const Plan& plan, const LoopNests& loops, const ir::Target& target);

}  // namespace texc::schedule
