#pragma once

// The order of the passes for a CPU.

#include "base/pass_observer.h"
#include "ir/target.h"
#include "lower/nests/versions.h"

namespace texc::lowering {

/// From a scheduled plan to loop nests.
Version build_cpu_nests(schedule::Plan& plan, const ir::Target& target);

/// From those, once `simplify_loops` has run, to flat vector code for a back end.
void lower_to_vectors(ir::Function& function, const ir::Target& target,
                      const PassObserver& finished);

}  // namespace texc::lowering
