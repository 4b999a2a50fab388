#pragma once

// Lowering turns a plan into loop nests, and those into code for a back end. `cpu/pipeline.cpp` and
// `gpu/pipeline.cpp` list each target's passes; `nests/` and `loops/` have those that both use.

#include "lower/cpu/pipeline.h"
#include "lower/gpu/pipeline.h"
#include "lower/loops/passes.h"

namespace texc::lowering {

/// The loop nests of a plain plan under a schedule. `on_version` sees the plan that each version of
/// it is built from, in the order of the code.
ir::Function build_loops(const schedule::Plan& plan, const Schedule& schedule,
                         const ir::Target& target, const PassObserver& finished,
                         const std::function<void(const schedule::Plan&)>& on_version = {});

}  // namespace texc::lowering
