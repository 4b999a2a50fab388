#pragma once

#include <vector>

#include "autoschedule/cpu/cost/machine.h"
#include "autoschedule/cpu/tiling.h"

namespace texc::autoschedule {

/// Prices the tilings of one nest, in cycles. Every choice of the CPU's rules comes down to these
/// prices: a group of fused nests, or a layout, costs the sum of its nests'.
///
/// A price has three parts. core_time.cpp counts instructions, and memory_time.cpp the bytes that
/// come from each level of memory. This class lets those overlap, and shares them among threads.
class CostModel {
 public:
  /// `analysis` may be of the whole nest, though `remaining` is only a block of it.
  CostModel(ScheduleBuilder& builder, const RemainingLoops& remaining,
            const AccessAnalysis& analysis);

  /// In a group, for one block.
  ByGuess price(const Tiling& tiling) const;
  /// What no choice of blocks can go below.
  ByGuess least_price(const Tiling& tiling) const;
  /// If a tile does not, nor does any larger one.
  bool fits_registers(const Tiling& tiling) const;

  /// What is known of a read or of the write, beside its `Access`.
  struct Operand {
    const Access* access;
    double element_bytes;
    ByGuess buffer_bytes;
    /// How many bytes a thread has touched since it last touched these.
    ByGuess reuse_distance;
    /// How many runs of the nest one packed copy serves: infinitely many for a constant.
    ByGuess runs_per_copy;
    /// The dimensions that move it, by rising stride, and then those that scatter it.
    std::vector<std::size_t> moving;
    std::size_t regular;   ///< How many of those have a stride.
    bool straddles_lines;  ///< Its rows start anywhere in a cache line.
    bool is_duplicate;     ///< An earlier read takes the same lines, as in a stencil.
  };

  /// All that the parts of a price are worked out from.
  struct Facts {
    const Machine& machine;
    const ir::Target& target;
    const schedule::Nest& nest;
    const AccessAnalysis& analysis;
    bool is_in_group;
    double share;  ///< Of its points, that masks leave.
    std::vector<ByGuess> extents = {};
    std::vector<Operand> operands = {};  ///< The reads, and then the write.
    double accumulator_registers = 0;    ///< For each vector of a tile.
    int combiner_operations = 0;
    bool combines_lanes_once = true;  ///< Rather than in each step, if they reduce.
  };
  const Facts& facts() const { return facts_; }

 private:
  double price(const Tiling& tiling, Guess guess) const;
  double with_code(double cycles, double instructions) const;

  Facts facts_;
};

/// The time of two things that overlap well: near the greater, but it still rises with the lesser.
inline double soft_max(double a, double b) {
  return std::sqrt(std::sqrt(a * a * a * a + b * b * b * b));
}

/// The time of `tasks` that together take `cycles`, on the target's threads. Where masks leave just
/// a `share` of the work, tasks differ in length.
double parallel_time(const ir::Target& target, double cycles, double tasks, double share = 1);

/// The loops around a tile, innermost first, under one guess at the sizes.
struct LoopLevels {
  struct Level {
    std::size_t dimension;
    double steps;
  };
  std::vector<Level> levels;
  std::size_t first_tile_level = 0;   ///< Inside it the accumulators stay in registers.
  std::size_t first_block_level = 0;  ///< Inside it a packed copy stays the same.
  double tasks = 1;
  double parts = 1;
  double reduction_blocks = 1;  ///< In all parts together.

  LoopLevels(const CostModel::Facts& facts, const Tiling& tiling, Guess guess);
};

}  // namespace texc::autoschedule
