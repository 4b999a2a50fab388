#pragma once

#include "autoschedule/cpu/cost/cost_model.h"

namespace texc::autoschedule {

/// What a load or an address adds even where no port is short of time, as it is sometimes late.
inline constexpr double load_cycles = 0.06;
/// To move one lane between a vector and memory.
inline constexpr double lane_cycles = 3;

/// What one step of a tile does. Unrolled steps of a reduction count as steps of their own.
struct TileCounts {
  double vectors;
  double results;  ///< Vectors of them, or single ones if the lanes reduce.
  double unrolled_steps = 1;
  double operations;
  double loads = 0;
  double addresses = 0;  ///< Separate places in memory.
  double held = 0;       ///< Registers that keep operands while others pass by.
  /// Whether the mask at the end of a row is a constant. Tiles that lack rows share their code with
  /// those that lack lanes, and then it is not.
  bool knows_mask = false;

  /// The cycles, beyond plain loads or stores, to put elements into their lanes, and for a mask.
  struct Extra {
    double rearranging = 0;
    double masking = 0;
  };
  Extra loading;
  Extra storing;

  TileCounts(const CostModel::Facts& facts, const Tiling& tiling);
};

/// The vectors, or the copies, that a step has over the dimensions for which `counts` holds.
template <typename Predicate>
double copies(const AccessAnalysis& analysis, const Tiling& tiling, Predicate counts) {
  double product = 1;
  for (std::size_t d = 0; d < analysis.dimensions.size(); ++d) {
    if (tiling.cuts[d].tile > 1 && counts(d) && !tiling.steps_along(analysis, d))
      product *= tiling.repeats(analysis, d);
  }
  return product;
}

}  // namespace texc::autoschedule
