#pragma once

#include "ir/statement.h"
#include "ir/target.h"
#include "lower/nests/infer_regions.h"

namespace texc::lowering {

/// The statements of all nests, each at its level, with the buffers that they need.
ir::Block build_nests(const schedule::Plan& plan, const LoopNests& loops, const ir::Target& target);

}  // namespace texc::lowering
