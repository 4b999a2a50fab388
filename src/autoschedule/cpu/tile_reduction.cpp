#include <algorithm>
#include <cmath>

#include "autoschedule/cpu/packing.h"
#include "autoschedule/cpu/reduction_tiler.h"
#include "autoschedule/cpu/rules.h"
#include "autoschedule/cpu/weights.h"
#include "base/diagnostics.h"
#include "ir/integer_ops.h"
#include "schedule/axis_ranges.h"
#include "schedule/primitives/plain_order.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

/// A tile that reuses its operands moves little between cores, so it repays a fork sooner.
constexpr double fork_cost_with_reuse = 0.67;
/// A symbolic extent below this gets a schedule of its own.
constexpr std::int64_t skinny = 4;
constexpr std::int64_t long_row = 1 << 22;

}  // namespace

ReductionTiler::ReductionTiler(ScheduleBuilder& builder, const RemainingLoops& remaining)
    : builder_(builder),
      remaining_(remaining),
      nest_(builder.plan()[remaining.nest]),
      tile_(choose_register_tile(builder, remaining)),
      analysis_(tile_.analysis),
      tiling_(tile_.tiling) {
  for (const std::size_t d : tiling_.order) {
    if (analysis_.is_trivial(d)) continue;
    if (!analysis_.is_pure(d)) {
      depth_.push_back(d);
    } else {
      (tile_.is_row(d) ? rows_ : is_column(d) ? columns_ : batch_).push_back(d);
    }
  }
  const auto level = [&](std::size_t d) {
    return !analysis_.is_pure(d) ? 3 : tile_.is_row(d) ? 1 : is_column(d) ? 2 : 0;
  };
  std::ranges::stable_sort(tiling_.order, {}, level);
  // Of two sides of dot products, the longer goes outside, and so passes through the cache once.
  if (!is_along_columns() && rows_.size() == 2 && extent_of({rows_[0]}) < extent_of({rows_[1]})) {
    std::swap(rows_[0], rows_[1]);
    std::iter_swap(std::ranges::find(tiling_.order, rows_[0]),
                   std::ranges::find(tiling_.order, rows_[1]));
  }
  const double least_cycles = least_parallel_cycles * (rows_.empty() ? 1 : fork_cost_with_reuse);
  tiling_.is_parallel = remaining.may_fork && !nest_.is_open() && tile_.cycles > least_cycles;
}

void ReductionTiler::run(bool may_factor) {
  unroll_depth(tile_);
  choose_rounds();
  choose_tasks();
  if (may_factor && wants_partial_results()) return factor();

  explain();
  feed_operands(write_tiling(builder_, analysis_, tiling_));
  suggest_variants();
}

bool ReductionTiler::is_along_columns() const {
  return tiling_.vector && analysis_.is_pure(*tiling_.vector);
}

bool ReductionTiler::is_column(std::size_t d) const {
  const auto stays = [&](const Access& read) {
    return !read.moves(*tiling_.vector) && !read.moves(d);
  };
  return d == tiling_.vector || (is_along_columns() && std::ranges::any_of(analysis_.reads, stays));
}

bool ReductionTiler::has_fixed_ranges() const {
  return std::ranges::all_of(nest_.reduce_axes, has_fixed_range);
}

double ReductionTiler::extent_of(const std::vector<std::size_t>& dimensions) const {
  return analysis_.points([&](std::size_t d) { return std::ranges::count(dimensions, d) > 0; });
}

double ReductionTiler::tiles_of(const std::vector<std::size_t>& dimensions) const {
  double count = 1;
  for (const std::size_t d : dimensions) count *= static_cast<double>(tiling_.tiles(analysis_, d));
  return count;
}

double ReductionTiler::tile_size(const std::vector<std::size_t>& dimensions) const {
  double size = 1;
  for (const std::size_t d : dimensions) size *= static_cast<double>(tiling_.cuts[d].tile);
  return size;
}

double ReductionTiler::element_bytes() const {
  return static_cast<double>(builder_.target().vector_bytes) / analysis_.lanes;
}

/// Whether threads that share out the columns would each read only a page or so of every row.
bool ReductionTiler::has_short_runs() const {
  const double threads = builder_.target().threads;
  return batch_.empty() && extent_of(columns_) * element_bytes() < threads * long_run_bytes &&
         extent_of(depth_) >= (rows_.empty() ? 32 : 4) * steps_ * threads;
}

/// Where there are too few outputs to share out, or so many rounds that their sum would drift.
bool ReductionTiler::wants_partial_results() const {
  if (!tiling_.is_parallel || depth_.empty() || !has_fixed_ranges() || needs_plain_order(nest_))
    return false;
  if (nest_.keeps_order() &&
      !analysis_.dimensions[depth_.front()].axis.same_as(nest_.reduce_axes.front()))
    return false;
  const double rounds = extent_of(depth_) / steps_;
  const bool is_fixed = analysis_.dimensions[depth_.front()].is_fixed;
  const double tasks = tiling_.tasks(analysis_);
  const double threads = builder_.target().threads;
  const bool is_uneven =
      std::ceil(tasks / threads) * threads > 1.2 * tasks && !packs_weights(builder_, tile_);
  return rounds > longest_run || (is_uneven && (!is_fixed || extent_of(depth_) >= 256)) ||
         (streams_rows() && (is_fixed ? has_short_runs() : rows_.empty()));
}

void ReductionTiler::factor() {
  const std::size_t d = depth_.front();
  const Dimension& outermost = analysis_.dimensions[d];
  // Parts are long beside the results that they leave, and short enough to be summed accurately.
  const double per_step = extent_of(depth_) / static_cast<double>(outermost.extent);
  const double lanes = is_along_columns() || !tiling_.vector ? 1 : tile_size(depth_);
  double steps = streams_rows() ? 32 * steps_ : longest_run * lanes;
  if (outermost.is_fixed) {
    const double parts = std::ceil(extent_of(depth_) / steps / builder_.target().threads) *
                         builder_.target().threads;
    steps = extent_of(depth_) /
            (rows_.empty() ? parts : std::min(parts, 8.0 * builder_.target().threads));
  }
  const std::int64_t factor = round_up(
      static_cast<std::int64_t>(std::ceil(std::min(steps / per_step, 1e8))), tiling_.cuts[d].tile);

  builder_.explain("{} is a long reduction, so threads reduce parts of it.", nest_.name);
  const std::string stem = stem_of(outermost.loops);
  const LoopId loop = builder_.fuse(outermost.loops, stem);
  const auto [part, within] = builder_.split(loop, factor, stem + "_part", stem + "_within");
  const NestId partial = builder_.rfactor(part, "_parts");
  RemainingLoops parts = RemainingLoops::whole(builder_.plan(), partial);
  builder_.reorder(plain_loops(builder_.plan(), partial));
  ReductionTiler(builder_, parts).run(false);
  ReductionTiler(builder_, remaining_)
      .run(outermost.is_fixed && outermost.extent / factor > 8 * longest_run);
}

std::string ReductionTiler::describe(const std::vector<std::size_t>& dimensions) const {
  std::vector<std::string> parts;
  for (const std::size_t d : dimensions) {
    if (tiling_.cuts[d].tile > 1)
      parts.push_back(
          fmt::format("{} of {}", tiling_.cuts[d].tile, name_of(analysis_.dimensions[d].axis)));
  }
  return join(parts, " by ");
}

void ReductionTiler::explain() const {
  if (!tiling_.vector)
    return builder_.explain("{} has no loop that gains from vectors.", nest_.name);
  if (!is_along_columns()) {
    return builder_.explain(
        "{} reduces along its contiguous axis, with a partial result in each of {} lanes.",
        nest_.name, tiling_.cuts[*tiling_.vector].tile);
  }
  std::vector<std::size_t> pure = tiling_.order;
  std::erase_if(pure, [&](std::size_t d) { return !analysis_.is_pure(d); });
  builder_.explain("{} keeps {} in registers{}.", nest_.name, describe(pure),
                   rows_.empty() ? "" : ", so that each value loaded is used several times");
  if (streams_rows()) builder_.explain("It streams through {} rows at a time.", steps_);
}

void ReductionTiler::suggest_variants() const {
  // Each version would keep the weights in a form of its own.
  if (packs_weights(builder_, tile_)) return;
  if (rows_.empty() && is_along_columns() && columns_.size() == 1 && batch_.empty() &&
      !depth_.empty()) {
    const Expr& extent = analysis_.dimensions[columns_.front()].exact_extent;
    const Expr& depth = analysis_.dimensions[depth_.back()].exact_extent;
    const auto is_transposed = [&](const Access& read) {
      return read.steps[columns_.front()] == Step::Far;
    };
    if (extent->op == Op::Var && depth->op == Op::Var &&
        std::ranges::any_of(analysis_.reads, is_transposed)) {
      builder_.variants.push_back(
          {extent < analysis_.lanes,
           {{extent, make_index(1)}, {depth, make_index(long_row)}},
           fmt::format("So few rows of {} do not fill a vector.", nest_.name)});
    }
  }
  if (rows_.size() != 1 || columns_.size() != 1 || !is_along_columns()) return;
  for (const std::size_t d : {columns_.front(), rows_.front()}) {
    const Expr& extent = analysis_.dimensions[d].exact_extent;
    if (extent->op != Op::Var) continue;
    builder_.variants.push_back(
        {extent < skinny,
         {{extent, make_index(1)}},
         fmt::format("With so small an {}, {} has little to reuse.", name_of(extent), nest_.name)});
  }
}

void tile_reduction(ScheduleBuilder& builder, const RemainingLoops& remaining) {
  gather_samples(builder, remaining);
  ReductionTiler(builder, remaining).run(true);
}

}  // namespace texc::autoschedule
