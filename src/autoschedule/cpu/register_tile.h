#pragma once

#include <vector>

#include "autoschedule/cpu/tiling.h"

namespace texc::autoschedule {

/// The innermost tile of a reduction: which dimension is the vector, and which are unrolled.
///
/// Where the vector runs along a pure dimension, the reads that move with it are the *column*
/// operands. A pure dimension along which those stay put is a *row* dimension: unrolling it reuses
/// them. A matrix product, a convolution and a pairwise distance differ only in their operations.
struct RegisterTile {
  AccessAnalysis analysis;
  Tiling tiling;                    ///< Without blocks.
  std::vector<std::size_t> packed;  ///< The reads that are better copied into contiguous panels.
  double cycles;                    ///< For the whole nest on one thread, roughly.

  bool is_row(std::size_t d) const;
};

/// The cheapest tile by a model of the CPU's ports, latency and registers.
RegisterTile choose_register_tile(ScheduleBuilder& builder, const RemainingLoops& remaining);

/// Unrolls the tile's reduce dimensions where that pays (unroll_depth.cpp).
void unroll_depth(RegisterTile& tile);

}  // namespace texc::autoschedule
