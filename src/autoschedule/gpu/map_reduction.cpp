// Neighbouring threads must read neighbouring elements, so the layout decides what they share.
//
//     sum(X[i, k], axis=k): along rows         sum(X[k, j], axis=k): along columns
//       for i: blockIdx.x, threadIdx.y           for j: blockIdx.x, threadIdx.x
//         for k_outer:                             for run: threadIdx.y, if results are few
//           for k_thread: threadIdx.x                for k in the run:
//
// If that leaves the device idle, `rfactor` cuts k into parts, which a second launch combines.

#include <algorithm>
#include <cmath>

#include "autoschedule/gpu/rows.h"
#include "autoschedule/gpu/rules.h"
#include "autoschedule/gpu/shared_copies.h"
#include "ir/stage.h"
#include "schedule/axis_ranges.h"
#include "schedule/primitives/plain_order.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

/// A window of up to this many steps is written out.
constexpr double longest_unrolled = 32;
/// A range that varies is taken to be short, and gets this many threads unless results are few.
constexpr std::int64_t threads_per_range = 8;

/// The short reductions that this nest alone reads, and that each thread can compute for itself.
std::vector<NestId> small_producers(ScheduleBuilder& builder, NestId id) {
  const Plan& plan = builder.plan();
  const Nest& nest = plan[id];
  if (nest.loops.empty()) return {};
  std::vector<NestId> producers;
  const std::vector<Expr> elsewhere = collect(nest.values, Op::Load);
  for (const Expr& load : collect(nest.operands, Op::Load)) {
    const std::optional<NestId> found = plan.producer(buffer_of(load));
    if (!found || !has_linear_indices(load)) continue;
    const Nest& producer = plan[*found];
    const auto reads_it = [&](const Expr& other) { return producer.writes(buffer_of(other)); };
    const auto is_short = [&](const Axis& axis) {
      return is_const(axis.lo()) && is_const(axis.hi());
    };
    if (!producer.reduces() || producer.level || producer.is_output() || producer.is_open() ||
        plan.readers(*found).size() > 1 || std::ranges::count_if(plan.loads(id), reads_it) > 1 ||
        std::ranges::any_of(elsewhere, reads_it) ||
        !std::ranges::all_of(producer.reduce_axes, is_short) ||
        builder.points(producer.reduce_axes) > most_absorbed_steps ||
        builder.points(nest) > 2 * builder.points(producer.axes))
      continue;
    producers.push_back(*found);
  }
  return producers;
}

class ReductionMapper {
 public:
  ReductionMapper(ScheduleBuilder& builder, NestId id, bool combines_parts)
      : builder_(builder),
        id_(id),
        analysis_(builder, RemainingLoops::whole(builder.plan(), id), /*merge=*/true),
        results_(result_count(analysis_)),
        length_(analysis_.points() / results_),
        combines_parts_(combines_parts),
        has_fixed_length_(
            std::ranges::all_of(dimensions_of(analysis_, Role::Reduce), &Dimension::is_fixed)) {}

  void run() {
    if (needs_plain_order(nest())) {
      map_results(power_of_two_for(results_, default_block_size), LoopKind::ThreadX, 1);
      return;
    }
    if (!std::ranges::all_of(nest().reduce_axes, has_fixed_range)) return map_ragged();
    const NestId whole = id_;
    if (!combines_parts_) {
      propose_row_variants(builder_, nest());
      absorbed_ = small_producers(builder_, id_);
    }
    if (reduces_along_rows(analysis_)) {
      map_rows();
    } else {
      map_columns();
    }
    for (const NestId id : absorbed_) {
      const std::string& name = builder_.plan()[id].name;
      builder_.explain("{} is a short reduction, computed where it is read.", name);
      builder_.apply<compute_at>(id, LoopId{id_, nest().loops.back().axis});
    }
    if (id_ != whole) ReductionMapper(builder_, whole, true).run();
  }

 private:
  const Nest& nest() const { return builder_.plan()[id_]; }

  /// A vector over fused axes may cross a row, and would take an absorbed producer's whole rows.
  /// Single elements also leave that producer's own reads coalesced.
  std::int64_t lanes_along(std::size_t d) const {
    return absorbed_.empty() ? vector_lanes(builder_, id_, analysis_, d) : 1;
  }
  std::int64_t lanes_of_results() const {
    const std::size_t pure_count = dimensions_of(analysis_, Role::Pure).size();
    return pure_count > 0 ? lanes_along(pure_count - 1) : 1;
  }

  /// Binds the pure loops, `threads` results or vectors of them to a block. Returns the loops that
  /// belong outside the reduction, and any vector loop.
  std::pair<Loops, Loops> map_results(std::int64_t threads, LoopKind kind, std::int64_t lanes) {
    const std::vector<Dimension> pure = dimensions_of(analysis_, Role::Pure);
    if (pure.empty()) return {};
    auto [loop, vector] = flatten(builder_, pure, lanes, "result");
    Loops inner;
    if (threads > 1) inner.push_back(split_off(builder_, loop, threads, "thread"));
    builder_.apply<bind_loop>(loop, LoopKind::BlockX);
    if (threads > 1) builder_.apply<bind_loop>(inner.front(), kind);
    return {joined({{loop}, inner}), vector};
  }

  /// Cuts `loop` into `parts` runs in a row; it goes on as the loop within one.
  LoopId partition(LoopId& loop, std::int64_t parts, const std::string& name) {
    const SplitLoops runs = builder_.partition(loop, parts, name, loop.name() + "_run");
    loop = runs.inner;
    return runs.outer;
  }

  /// Shares `steps` among several blocks, if the results alone would leave the device idle. From
  /// then on the nest of partial results is the one being scheduled, and has all these loops.
  void factor(LoopId& steps, double& step_count, double busy_threads, Loops& outside,
              std::initializer_list<Loops*> inside) {
    const std::int64_t parts = power_of_two_for(
        std::min(2 * threads_to_fill(builder_) / busy_threads, step_count / steps_worth_a_thread) /
            2,
        most_parts);
    if (combines_parts_ || parts < parts_worth_a_launch) return;
    builder_.explain(
        "{} has few results, so {} blocks share each, and a second launch combines them.",
        nest().name, parts);
    const LoopId part = partition(steps, parts, "part");
    step_count = std::ceil(step_count / static_cast<double>(parts));
    outside.insert(outside.begin(), part);
    builder_.reorder(joined({outside, {steps}}));
    steps.nest = id_ = builder_.rfactor(part, "_partial");
    for (LoopId& loop : outside) loop.nest = id_;
    for (Loops* loops : inside) {
      for (LoopId& loop : *loops) loop.nest = id_;
    }
    builder_.apply<bind_loop>(outside.front(), LoopKind::BlockY);
  }

  void map_rows() {
    const std::int64_t lanes = lanes_along(analysis_.dimensions.size() - 1);
    std::int64_t threads =
        threads_per_row(builder_, results_, length_ / static_cast<double>(lanes));
    // Threads that keep order meet at each step, and only a warp does that without barriers.
    if (nest().keeps_order()) threads = std::min(threads, Gpu::warp);
    builder_.explain("{} threads share each row of {}.", threads, nest().name);
    RowLoops row = share_row(builder_, analysis_, Role::Reduce, threads, lanes);
    Loops outside =
        map_results(power_of_two_for(results_, default_block_size / threads), LoopKind::ThreadY, 1)
            .first;
    factor(row.steps, row.step_count, results_ * static_cast<double>(threads), outside,
           {&row.inside});
    finish_row(builder_, id_, outside, row, has_fixed_length_);
  }

  /// Neighbouring threads have neighbouring results. Where those are few, each warp takes a run of
  /// the reduction.
  void map_columns() {
    const std::int64_t lanes = lanes_of_results();
    const double columns = results_ / static_cast<double>(lanes);
    const bool is_window = has_fixed_length_ && length_ <= longest_unrolled;
    const bool is_shared = !is_window && columns < threads_to_fill(builder_);
    const std::int64_t along_x =
        power_of_two_for(columns, is_shared ? Gpu::warp : default_block_size);
    const std::int64_t along_y =
        is_shared ? power_of_two_for(length_ / steps_worth_a_thread, default_block_size / along_x)
                  : 1;
    builder_.explain("Neighbouring threads compute neighbouring results of {}.", nest().name);
    auto [outside, vector] = map_results(along_x, LoopKind::ThreadX, lanes);
    const Loops reduce = loops_of(analysis_, Role::Reduce);
    builder_.reorder(joined({outside, reduce, vector}));
    if (is_window) {
      for (const LoopId& loop : reduce) builder_.apply<unroll>(loop);
      return;
    }

    // A window's inner loops stay whole, as fusing them would cost a division each step.
    Loops inside;
    std::vector<Dimension> shared = dimensions_of(analysis_, Role::Reduce);
    double window = 1;
    while (shared.size() > 1 && shared.back().is_fixed &&
           window * static_cast<double>(shared.back().extent) <= longest_unrolled) {
      window *= static_cast<double>(shared.back().extent);
      inside = joined({shared.back().loops, inside});
      shared.pop_back();
    }
    for (const LoopId& loop : inside) builder_.apply<unroll>(loop);
    LoopId steps = flatten(builder_, shared, 1, "row").loop;
    double step_count = length_ / window / static_cast<double>(along_y);
    factor(steps, step_count, columns * static_cast<double>(along_y), outside, {&inside, &vector});

    Loops order = outside;
    if (!outside.empty() && needs_reduction_blocks(nest(), has_fixed_length_, step_count)) {
      const LoopId inner = split_off(builder_, steps, steps_per_block * along_y, "in_block");
      order.insert(order.begin(), std::exchange(steps, inner));
    }
    if (along_y > 1) {
      order.push_back(partition(steps, along_y, "warp"));
      builder_.apply<bind_loop>(order.back(), LoopKind::ThreadY);
    }

    if (inside.empty())
      inside = split_off_tile(builder_, steps, loads_in_flight, LoopKind::Unrolled);
    order.push_back(steps);
    builder_.reorder(joined({order, inside, vector}));
  }

  /// With few results, blocks share each range. None is longer than the tensors that it reads.
  bool factor_ragged() {
    double longest = 0;
    for (const Access& read : analysis_.reads) {
      if (uses(read.load, nest().reduce_axes.front()))
        longest = std::max(longest, builder_.points(axes_of(buffer_of(read.load)->shape)));
    }
    const std::int64_t parts =
        power_of_two_for(std::min(threads_to_fill(builder_), longest / steps_worth_a_thread) /
                             results_ / default_block_size,
                         most_parts);
    if (combines_parts_ || nest().reduce_axes.size() > 1 || parts < parts_worth_a_launch)
      return false;
    builder_.explain("{} has few results, so {} blocks share each.", nest().name, parts);
    LoopId steps{id_, nest().reduce_axes.front()};
    const NestId partial = builder_.rfactor(partition(steps, parts, "part"), "_partial");
    builder_.reorder(plain_loops(builder_.plan(), partial));
    for (const NestId id : {partial, id_}) ReductionMapper(builder_, id, true).run();
    return true;
  }

  /// Ranges that come from data or from other axes are only known inside the pure loops.
  void map_ragged() {
    if (factor_ragged()) return;
    Loops reduce = loops_of(analysis_, Role::Reduce);
    const bool along_rows = reduces_along_rows(analysis_);
    const double spare = threads_to_fill(builder_) / results_;
    const bool is_shared = along_rows || spare > 1;
    // Along columns, a block keeps enough results to read whole sectors.
    const std::int64_t most =
        along_rows ? default_block_size
                   : default_block_size / power_of_two_for(results_, floats_per_sector);
    const std::int64_t sharing =
        is_shared ? std::max(power_of_two_for(spare / threads_per_range, most), threads_per_range)
                  : 1;
    builder_.explain("The ranges of {} vary; {} to each.", nest().name,
                     is_shared ? fmt::format("{} threads go", sharing) : "a thread goes");
    const bool shares_x = is_shared && along_rows;
    const std::int64_t lanes = along_rows ? 1 : lanes_of_results();
    const auto [outside, vector] = map_results(
        power_of_two_for(results_ / static_cast<double>(lanes), default_block_size / sharing),
        shares_x ? LoopKind::ThreadY : LoopKind::ThreadX, lanes);
    builder_.reorder(joined({outside, reduce, vector}));
    if (!is_shared) return;
    const LoopId thread = shares_x && !nest().keeps_order()
                              ? split_off(builder_, reduce.front(), sharing, "thread")
                              : partition(reduce.front(), sharing, "thread");
    builder_.apply<bind_loop>(thread, shares_x ? LoopKind::ThreadX : LoopKind::ThreadY);
  }

  ScheduleBuilder& builder_;
  NestId id_;
  AccessAnalysis analysis_;
  double results_;
  double length_;
  bool combines_parts_;  ///< It is one of the two launches into which a nest is cut already.
  bool has_fixed_length_;
  std::vector<NestId> absorbed_;
};

}  // namespace

void map_reduction(ScheduleBuilder& builder, NestId id) {
  ReductionMapper(builder, id, false).run();
}

}  // namespace texc::autoschedule
