#pragma once

// The order of the passes for a GPU.

#include "base/pass_observer.h"
#include "ir/target.h"
#include "lower/nests/versions.h"

namespace texc::lowering {

/// From a scheduled plan to loop nests.
Version build_gpu_nests(schedule::Plan& plan, const ir::Target& target);

/// Simplifies loop nests, and makes their threads cooperate: what `texc lower` prints.
void synchronise_launches(ir::Function& function, const ir::Target& target,
                          const PassObserver& finished);

/// Turns those into flat code, for CUDA C. Unrolled loops stay, for NVRTC to write out.
void flatten_launches(ir::Function& function, const ir::Target& target,
                      const PassObserver& finished);

}  // namespace texc::lowering
