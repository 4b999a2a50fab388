#include <algorithm>
#include <cmath>
#include <limits>

#include "autoschedule/cpu/reduction_tiler.h"
#include "autoschedule/cpu/weights.h"
#include "schedule/primitives/plain_order.h"
#include "schedule/selection.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

/// A round is this many bytes deep, so that a tile's rows stay in L1 while panels pass by. Up to
/// half as much again is not worth a second round.
constexpr std::int64_t round_bytes = 2048;
/// Within a round of this many steps, a selection can number them in 32 bits.
constexpr double longest_selection = 1 << 27;
/// With symbolic sizes, tasks have this many rows and at most this many columns: enough to repay
/// packing, yet few enough that modest sizes still make several tasks.
constexpr double assumed_task_rows = 516;
constexpr double assumed_task_columns = 64;
/// While weights pass by, a round's block of rows fills this share of the L2 cache. If there are
/// several rounds, it serves this many panels before the next takes its place.
constexpr double row_block_share = 0.55;
constexpr int panels_in_rounds = 4;
/// Panels whose source is fetched ahead take this much, so that both stay in L2 beside the rows.
constexpr double fetched_bytes = 128 << 10;
/// What it costs to fetch a panel, in tiles of rows, and to fetch a block of rows, in panels.
constexpr double tiles_per_fetched_panel = 2;
constexpr double panels_per_fetched_block = 0.05;
/// Cycles per byte to bring an operand from the shared cache, and to pack it.
constexpr double fetch_cycles = 0.04;
constexpr double pack_cycles = 0.1;
/// Cycles to start on a row of the results, before the hardware prefetches the rest.
constexpr double run_cycles = 150;

}  // namespace

void ReductionTiler::choose_rounds() {
  steps_ = extent_of(depth_);
  if (depth_.empty() || !has_fixed_ranges() || needs_plain_order(nest_) ||
      (nest_.keeps_order() && nest_.reduce_axes.size() > 1))
    return;
  const double each = tile_size(depth_);
  const double lanes = is_along_columns() || !tiling_.vector ? 1 : each;
  double wanted = longest_run * lanes;
  if (is_along_columns() && !rows_.empty()) wanted = round_bytes / element_bytes();
  // Each round would load and store lane by lane, so there are as few as the L2 cache allows.
  if (is_along_columns() && analysis_.write.steps[*tiling_.vector] != Step::Next) {
    wanted = std::max(wanted, static_cast<double>(builder_.target().l2_bytes) / 3 /
                                  element_bytes() / tile_size(columns_));
  }
  if (streams_rows()) wanted = streamed_rows * std::max(tile_size(rows_) / 2, 1.0);
  const auto is_fixed = [&](std::size_t d) { return analysis_.dimensions[d].is_fixed; };
  const bool is_sum = nest_.combiner->kind != ReducerKind::Min &&
                      nest_.combiner->kind != ReducerKind::Max && !nest_.keeps_order();
  if (!is_sum && rows_.empty() && !streams_rows()) {
    if (!selection_of(*nest_.combiner)) return;
    wanted = longest_selection;
  }
  if (std::ranges::all_of(depth_, is_fixed) && steps_ <= 1.5 * wanted) return;
  steps_ = each * tiling_.choose_blocks(analysis_, depth_, wanted / each);
  // Axes of one step that come first stay first.
  for (std::size_t d = 0; d < depth_.front(); ++d) {
    if (!analysis_.is_pure(d) && analysis_.is_trivial(d)) tiling_.cuts[d].block = 1;
  }
}

/// Each panel passes over a block of rows that stays in L2, while the next one is fetched. Tasks
/// get smaller than that only to share out evenly.
void ReductionTiler::choose_tasks_by_panel(double threads) {
  const double rows = std::ceil(row_block_share * static_cast<double>(builder_.target().l2_bytes) /
                                (steps_ * element_bytes() * tile_size(rows_)));
  tiling_.leading = tiling_.vector;
  tiling_.choose_blocks(analysis_, batch_, 1);
  Tiling best = tiling_;
  double least = std::numeric_limits<double>::infinity();
  for (int parts = 1; parts <= threads; ++parts) {
    const double down = tiling_.choose_blocks(
        analysis_, rows_, parts == 1 ? rows : std::ceil(std::min(rows, tiles_of(rows_)) / parts));
    for (int panels = steps_ < extent_of(depth_) ? panels_in_rounds : 1; panels >= 1; --panels) {
      const double across = tiling_.choose_blocks(analysis_, columns_, panels);
      const double time = std::ceil(tiling_.tasks(analysis_) / threads) *
                          (down + tiles_per_fetched_panel) * (across + panels_per_fetched_block);
      if (time >= least) continue;
      least = time;
      best = tiling_;
    }
  }
  tiling_ = best;
}

/// Tries numbers of column and row blocks for the least time until the last thread ends. A column
/// block stays in L2, and is packed again for each block of rows.
void ReductionTiler::choose_tasks() {
  const Target& target = builder_.target();
  const double threads = tiling_.is_parallel ? target.threads : 1;
  std::vector<std::size_t> pure = batch_;
  pure.insert(pure.end(), rows_.begin(), rows_.end());
  pure.insert(pure.end(), columns_.begin(), columns_.end());
  const double tile_cycles = tile_.cycles / tiles_of(pure);
  if (!is_along_columns() || rows_.empty() || streams_rows()) {
    // Rows that are streamed should be long; otherwise short tasks balance best.
    const double run_bytes = rows_.empty() ? long_run_bytes : tiles_of(rows_) * long_run_bytes / 4;
    const double wanted = streams_rows()
                              ? std::min(run_bytes / element_bytes() / tile_size(columns_),
                                         std::ceil(tiles_of(pure) / threads))
                              : least_parallel_cycles / 4 / tile_cycles;
    if (streams_rows())
      std::ranges::stable_partition(pure, [&](std::size_t d) { return !tile_.is_row(d); });
    if (tiling_.is_parallel || streams_rows()) tiling_.choose_blocks(analysis_, pure, wanted);
    return;
  }

  if (streams_weights(builder_, tile_)) return choose_tasks_by_panel(threads);
  const double panel_bytes = tile_size(columns_) * steps_ * element_bytes();
  const double room = static_cast<double>(target.l2_bytes) / 2;
  const double most_columns =
      std::max((fetches_ahead() ? std::min(room / 2, fetched_bytes) : room) / panel_bytes, 1.0);
  const auto is_fixed = [&](std::size_t d) { return analysis_.dimensions[d].is_fixed; };
  tiling_.choose_blocks(analysis_, batch_, 1);
  if (!std::ranges::all_of(pure, is_fixed)) {
    tiling_.choose_blocks(
        analysis_, columns_,
        std::min(most_columns, std::max(assumed_task_columns / tile_size(columns_), 2.0)));
    if (tiling_.is_parallel)
      tiling_.choose_blocks(analysis_, rows_, assumed_task_rows / tile_size(rows_));
    return;
  }

  Tiling best = tiling_;
  double least = std::numeric_limits<double>::infinity();
  const double depth_bytes = extent_of(depth_) * element_bytes();
  for (auto columns = static_cast<std::int64_t>(std::min(most_columns, tiles_of(columns_)));
       columns >= 1; columns = columns * 4 / 5) {
    for (int parts = 1; parts <= 4 * threads; ++parts) {
      const double across =
          tiling_.choose_blocks(analysis_, columns_, static_cast<double>(columns));
      const double down =
          tiling_.choose_blocks(analysis_, rows_, std::ceil(tiles_of(rows_) / parts));
      const double task = across * down * tile_cycles +
                          down * tile_size(rows_) * (depth_bytes * fetch_cycles + run_cycles) +
                          across * tile_size(columns_) * depth_bytes *
                              (tile_.packed.empty() ? fetch_cycles : pack_cycles);
      // A thread that falls behind holds up the end by part of a task.
      const double time =
          (std::ceil(tiling_.tasks(analysis_) / threads) + (threads > 1 ? 0.05 : 0)) * task;
      if (time >= least) continue;
      least = time;
      best = tiling_;
    }
  }
  tiling_ = best;
}

}  // namespace texc::autoschedule
