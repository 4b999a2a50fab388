#pragma once

// The search for the loop that the stages of one cycle share (evaluation_order.h). It gives each
// stage a dimension to serve as time, such that no stage reads a later step and some stage reads an
// earlier one. For `H[b, t] = H[b, t - 1] + X[b, t]`, that is the second.

#include <optional>
#include <vector>

#include "ir/dependences.h"
#include "ir/evaluation_order.h"

namespace texc::ir {

/// Stages that all depend on each other, or several such sets of which each feeds the last. A stage
/// that is in no cycle is a component with no dependences.
struct Component {
  std::vector<StagePtr> stages;
  Dependences dependences;  ///< Those among `stages`.
};

struct CycleLoop {
  StepLoop loop;  ///< Its `step` is still empty.
  /// The dependences that may read the present step, and so decide the order within it.
  Dependences within_step;
};

/// `outer_axes` are those of the loop around the cycle, if any. None of them can be its time.
std::optional<CycleLoop> find_step_loop(const Component& cycle,
                                        const std::vector<SharedAxis>& outer_axes = {});

/// Throws the `Error` for a cycle that has no such loop.
[[noreturn]] void refuse_cycle(const Component& cycle, const std::vector<SharedAxis>& outer_axes);

}  // namespace texc::ir
