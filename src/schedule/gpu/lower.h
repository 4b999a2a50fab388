#pragma once

// A GPU's side of lower/lower.h, from `build_loops` on.

#include "schedule/lower/lower.h"

namespace texc::schedule {

/// Simplifies loop nests, and makes their threads cooperate: what `texc lower` prints.
void synchronise_launches(ir::Function& function, const ir::Target& target,
                          const PassObserver& finished);

/// Turns those into flat code, for CUDA C. Unrolled loops stay, for NVRTC to write out.
void flatten_launches(ir::Function& function, const ir::Target& target,
                      const PassObserver& finished);

}  // namespace texc::schedule
