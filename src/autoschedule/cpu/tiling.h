#pragma once

#include <optional>
#include <string>
#include <vector>

#include "autoschedule/analysis/access_analysis.h"

namespace texc::autoschedule {

/// The one shape of loop nest that all rules fill in:
///
///     parallel for task in blocks of the pure dimensions:
///       for round in blocks of the reduce dimensions:
///         for tiles of the block's pure dimensions:
///           for steps of the round:
///             the tile: unrolled loops around one vector
struct Tiling {
  struct Cut {
    std::int64_t tile = 1;
    /// Steps in a task or a round, a multiple of `tile`; 0 for all of them.
    std::int64_t block = 0;
  };
  std::vector<Cut> cuts;  ///< For each dimension.
  /// The dimensions, outermost first. It orders the loops within each of the levels above.
  std::vector<std::size_t> order;
  /// A dimension whose tiles go outside all others within a block.
  std::optional<std::size_t> leading;
  std::optional<std::size_t> vector;
  /// The vector's width, if that is less than the tile of its dimension.
  std::int64_t lanes = 0;
  bool is_parallel = false;

  /// Leaves each dimension whole, in its place.
  explicit Tiling(const AccessAnalysis& analysis);

  std::int64_t tiles(const AccessAnalysis& analysis, std::size_t d) const;
  /// The copies, or hardware vectors, that a tile has along a dimension.
  double repeats(const AccessAnalysis& analysis, std::size_t d) const;
  bool has_tail(const AccessAnalysis& analysis, std::size_t d) const;
  double tasks(const AccessAnalysis& analysis) const;
  /// Chooses blocks of `dimensions`, the last first, so that each holds about `wanted` tiles.
  /// Returns how many it does.
  double choose_blocks(const AccessAnalysis& analysis, const std::vector<std::size_t>& dimensions,
                       double wanted);
};

/// Forking and joining takes about a microsecond, so less work than this many cycles stays on the
/// calling thread.
inline constexpr double least_parallel_cycles = 12'000;

/// Writes the directives for a tiling. Returns the innermost loop outside the block's tiles,
/// or nothing if there is just one block.
std::optional<LoopId> write_tiling(ScheduleBuilder& builder, const AccessAnalysis& analysis,
                                   const Tiling& tiling);

}  // namespace texc::autoschedule
