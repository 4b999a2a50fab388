#pragma once

#include "autoschedule/cpu/cost/cost_model.h"

namespace texc::autoschedule {

/// The cycles that one thread would spend on moving all of a nest's data.
struct MemoryTime {
  double from_l2 = 0;
  double awaited = 0;     ///< From further away, as the tile comes to it.
  double prefetched = 0;  ///< From further away, a block ahead.
  double exposed = 0;     ///< Copying, and the start of each run: no arithmetic hides those.
  double combining_parts = 0;
};

MemoryTime memory_time(const CostModel::Facts& facts, const Tiling& tiling, const LoopLevels& loops,
                       Guess guess, double step_instructions);

/// The bytes that the whole nest, or its block in a group, touches of an operand.
double bytes_touched(const CostModel::Facts& facts, const CostModel::Operand& operand, Guess guess);

}  // namespace texc::autoschedule
