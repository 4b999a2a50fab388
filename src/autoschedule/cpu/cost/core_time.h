#pragma once

#include "autoschedule/cpu/cost/cost_model.h"

namespace texc::autoschedule {

struct CoreTime {
  double cycles;  ///< For the whole nest on one thread, if all its data were in the L1 cache.
  double step_instructions;
  double code_instructions;  ///< For all versions of a tile.
};

CoreTime core_time(const CostModel::Facts& facts, const Tiling& tiling, const LoopLevels& loops,
                   Guess guess);

}  // namespace texc::autoschedule
