#pragma once

#include <optional>
#include <vector>

#include "autoschedule/analysis/access_analysis.h"

namespace texc::autoschedule {

/// A candidate for one nest. All have this shape:
///
///     parallel for task in blocks of the pure dimensions, and parts of the reduction:
///       for blocks of the reduce dimensions:
///         copy the packed operands
///         for tiles of the task:
///           for steps of the reduction block:
///             the tile: unrolled loops around one vector
struct Tiling {
  struct Cut {
    std::int64_t tile = 1;
    std::int64_t block = 0;  ///< A multiple of `tile`, or 0 for the whole dimension.

    bool operator==(const Cut&) const = default;
  };
  std::vector<Cut> cuts;  ///< For each dimension.
  /// The dimensions, outermost first. It orders the loops within each of the levels above.
  std::vector<std::size_t> order;
  std::optional<std::size_t> vector;
  /// The vector's width, if that is less than the tile of its dimension.
  std::int64_t lanes = 0;
  /// Within a task, the tiles of the vector's dimension go outside all others.
  bool vector_leads = false;
  bool is_parallel = false;
  /// If not 0, each so many steps of the outermost reduce dimension give results of their own,
  /// which a further nest combines.
  std::int64_t part = 0;
  /// The reads that come from a copy, in which what a tile needs lies in the order of its steps.
  std::vector<std::size_t> packed;
  /// What the next block needs of the operands along the vector is asked for during this one.
  bool prefetches = false;

  /// Leaves each dimension whole, in its place.
  explicit Tiling(const AccessAnalysis& analysis);
  bool operator==(const Tiling&) const = default;

  bool packs(std::size_t read) const { return std::ranges::count(packed, read) > 0; }
  bool reduces_lanes(const AccessAnalysis& analysis) const {
    return vector && !analysis.is_pure(*vector);
  }
  /// Whether a tile takes the steps of this dimension one after the other, into the same
  /// accumulators.
  bool steps_along(const AccessAnalysis& analysis, std::size_t d) const {
    return d != vector && analysis.dimensions[d].role == schedule::Role::Reduce;
  }
  std::int64_t tiles(const AccessAnalysis& analysis, std::size_t d) const;
  /// The copies, or hardware vectors, that a tile has along a dimension.
  double repeats(const AccessAnalysis& analysis, std::size_t d) const;
  bool has_tail(const AccessAnalysis& analysis, std::size_t d) const;
  /// Cuts `dimensions`, the last first, into blocks that each hold about `wanted` tiles.
  void choose_blocks(const AccessAnalysis& analysis, const std::vector<std::size_t>& dimensions,
                     double wanted);
};

/// Writes the directives for a tiling's loops. Returns the innermost loop outside a block's tiles,
/// or nothing if there is just one block.
std::optional<LoopId> write_loops(ScheduleBuilder& builder, const AccessAnalysis& analysis,
                                  const Tiling& tiling, double cycles_per_point);

/// Makes a loop parallel. If some size is symbolic, a call forks only where that repays its time.
void share_among_threads(ScheduleBuilder& builder, const LoopId& loop, double cycles_per_point);

}  // namespace texc::autoschedule
