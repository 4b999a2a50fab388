#pragma once

// The rule for a reduction, around its register tile. The class is spread over three files:
// tile_reduction.cpp has the order of the decisions, reduction_blocks.cpp the rounds and tasks, and
// reduction_operands.cpp the packing and prefetching.

#include <string>
#include <vector>

#include "autoschedule/cpu/register_tile.h"

namespace texc::autoschedule {

class ReductionTiler {
 public:
  ReductionTiler(ScheduleBuilder& builder, const RemainingLoops& remaining);

  /// With `may_factor`, a long reduction may become partial results and their total.
  void run(bool may_factor);

 private:
  /// An operand that is read in place, a row of it per step, is read this many rows at a time. The
  /// hardware prefetches about so many streams.
  static constexpr std::int64_t streamed_rows = 8;
  /// The hardware's prefetching reaches full speed in runs as long as this.
  static constexpr double long_run_bytes = 16 << 10;
  /// The most values that one accumulator sums before its total is set aside, for accuracy.
  static constexpr std::int64_t longest_run = 512;

  // The dimensions.
  bool is_along_columns() const;
  bool is_column(std::size_t d) const;
  bool has_fixed_ranges() const;
  double extent_of(const std::vector<std::size_t>& dimensions) const;
  double tiles_of(const std::vector<std::size_t>& dimensions) const;
  double tile_size(const std::vector<std::size_t>& dimensions) const;
  double element_bytes() const;

  // Rounds and tasks.
  void choose_rounds();
  void choose_tasks_by_panel(double threads);
  void choose_tasks();

  // Operands.
  bool is_streamed(const Access& read) const;
  bool streams_rows() const;
  bool has_large_columns() const;
  bool fetches_ahead() const;
  void feed_operands(const std::optional<LoopId>& block);
  void pack_columns(const Access& read, const std::optional<LoopId>& block);
  void fetch_next_rows(const std::optional<LoopId>& round);
  void consider_packing_rows(const Access& read);

  // Partial results, and what the schedule says of itself.
  bool has_short_runs() const;
  bool wants_partial_results() const;
  void factor();
  std::string describe(const std::vector<std::size_t>& dimensions) const;
  void explain() const;
  void suggest_variants() const;

  ScheduleBuilder& builder_;
  const RemainingLoops& remaining_;
  const schedule::Nest& nest_;
  RegisterTile tile_;
  const AccessAnalysis& analysis_;
  Tiling& tiling_;
  std::vector<std::size_t> batch_;
  std::vector<std::size_t> rows_;
  std::vector<std::size_t> columns_;
  std::vector<std::size_t> depth_;
  double steps_ = 1;  ///< In a round.
};

}  // namespace texc::autoschedule
