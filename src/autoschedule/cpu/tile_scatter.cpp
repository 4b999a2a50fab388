#include <algorithm>
#include <ranges>

#include "autoschedule/cpu/cost/cost_model.h"
#include "autoschedule/cpu/rules.h"
#include "autoschedule/cpu/share_scatter.h"
#include "schedule/axis_ranges.h"
#include "schedule/borders.h"
#include "schedule/cost.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

/// What is precomputed for this many updates stays in the L1 cache.
constexpr std::int64_t precomputed_steps = 256;
/// Inner loops are written out up to this many steps in all.
constexpr std::int64_t most_unrolled_updates = 16;

/// The plain loops, but with vectors along dimension `d`, which goes innermost.
Tiling with_vector(Tiling tiling, const AccessAnalysis& analysis, std::size_t d) {
  const Dimension& row = analysis.dimensions[d];
  std::int64_t width = analysis.lanes;
  while (row.is_fixed && analysis.write.steps[d] == Step::Next &&
         width < 4 * std::int64_t{analysis.lanes} && row.extent % (2 * width) == 0)
    width *= 2;
  std::ranges::stable_partition(tiling.order, [&](std::size_t other) { return other != d; });
  tiling.vector = d;
  tiling.cuts[d].tile = row.is_fixed ? std::min(width, row.extent) : width;
  return tiling;
}

/// An innermost loop that updates neighbouring elements is the vector. Otherwise any pure axis may
/// be: its lanes share the work on the other indices, and never meet in one element.
Tiling choose_vector(ScheduleBuilder& builder, NestId id, const AccessAnalysis& analysis,
                     const CostModel& model) {
  Tiling plain(analysis);
  std::ranges::stable_sort(plain.order, {}, [&](std::size_t d) {
    return builder.plan()[id].loops_from(analysis.dimensions[d].axis).back();
  });
  // Windows that overlap, as in `Y[128 * i + j]`, collide only with each other.
  const std::size_t last = plain.order.back();
  const Dimension& window = analysis.dimensions[last];
  const auto runs_along = [&](const Expr& index) {
    return !index->reads_memory && has_unit_stride(index, window.axis);
  };
  if (!analysis.is_pure(last) && analysis.write.steps[last] == Step::Next &&
      is_size_formula(window.exact_extent) && window.extent >= analysis.lanes &&
      std::ranges::any_of(builder.plan()[id].written_index(), runs_along))
    return with_vector(plain, analysis, last);
  std::vector<Tiling> tilings{plain};
  for (const std::size_t d : plain.order) {
    if (!analysis.is_pure(d) || analysis.is_trivial(d) || analysis.dimensions[d].sets_a_range ||
        analysis.write.steps[d] == Step::Irregular)
      continue;
    tilings.push_back(with_vector(plain, analysis, d));
    if (d == plain.order.back() && analysis.write.steps[d] == Step::Next) return tilings.back();
  }
  std::vector<double> prices;
  prices.reserve(tilings.size());
  for (const Tiling& tiling : tilings) prices.push_back(model.price(tiling).mean());
  return tilings[builder.choose(id, "the vector", prices)];
}

/// The vector's loop goes innermost, and the other pure loops outermost, where threads can share
/// them.
void arrange_loops(ScheduleBuilder& builder, const AccessAnalysis& analysis, const Tiling& tiling) {
  const auto place = [&](std::size_t d) {
    return d == tiling.vector ? 2 : analysis.is_pure(d) ? 0 : 1;
  };
  std::vector<std::size_t> order = tiling.order;
  std::ranges::stable_sort(order, {}, place);
  Loops loops;
  for (const std::size_t d : order) loops.push_back(analysis.dimensions[d].loops.front());
  builder.reorder(loops);
}

/// Where the updates go one at a time, their arithmetic moves to a nest that can have vectors.
std::optional<NestId> precompute_updates(ScheduleBuilder& builder, NestId id) {
  const Nest& nest = builder.plan()[id];
  if (nest.reduce_axes.empty() || !nest.axes.empty()) return std::nullopt;
  const Axis& axis = nest.reduce_axes.front();
  const std::vector<Expr> parts = precomputable_parts(nest, axis);
  // Each part is also stored, and loaded again.
  if (instruction_count(parts) <= 3 * std::ssize(parts) ||
      builder.points({axis}) < precomputed_steps)
    return std::nullopt;
  builder.explain("The updates of {} go one at a time, but their arithmetic can have vectors.",
                  nest.name);
  return builder.apply<precompute>(LoopId{id, axis}, NewName{});
}

/// Computes `updates` a block at a time, unless threads share the loop and would each do all of it.
void place_updates(ScheduleBuilder& builder, NestId updates, const LoopId& loop) {
  const Plan& plan = builder.plan();
  if (plan[loop.nest].loops[plan.position_of(loop)].kind != LoopKind::Serial)
    return tile_nest(builder, RemainingLoops::whole(plan, updates));
  builder.apply<compute_at>(updates, builder.split_into_blocks(loop, precomputed_steps).outer);
  const int lanes = builder.target().vector_bytes / static_cast<int>(size_of(Float32));
  const LoopId own = plan.loop_at(updates, 0);
  builder.apply<vectorize>(
      builder.split(own, lanes, own.name() + "_tile", own.name() + "_lane").inner);
}

/// The innermost loops are written out if they have few steps, as the corners of a cell do.
void unroll_short_loops(ScheduleBuilder& builder, NestId id) {
  const Nest& nest = builder.plan()[id];
  const auto selects_by = [&](const Axis& axis) {
    return std::ranges::any_of(collect(nest.expressions(), Op::Select), [&](const Expr& choice) {
      return !choice->operands[0]->reads_memory && uses(choice->operands[0], axis);
    });
  };
  const bool has_vector = nest.loops.back().kind == LoopKind::Vector;
  std::int64_t room = most_unrolled_updates;
  for (const Axis& axis : std::views::reverse(nest.reduce_axes)) {
    const std::optional<std::size_t> place = nest.loop_of(axis);
    if (range_of(axis) != Range::Constant || !place || nest.loops[*place].kind != LoopKind::Serial)
      return;
    room /= std::max<std::int64_t>(axis.hi()->value - axis.lo()->value, 1);
    // Beside vectors, a loop costs little. It is written out only to settle selects among updates.
    if (room == 0 || (has_vector && !selects_by(axis))) return;
    builder.apply<unroll>(LoopId{id, axis});
  }
}

}  // namespace

void tile_scatter(ScheduleBuilder& builder, NestId id) {
  const Plan& plan = builder.plan();
  if (plan[id].loops.empty()) return;
  const std::optional<NestId> updates = precompute_updates(builder, id);
  const RemainingLoops whole = RemainingLoops::whole(plan, id);
  const AccessAnalysis analysis(builder, whole, /*merge=*/false);
  const CostModel model(builder, whole, analysis);
  const Tiling tiling = choose_vector(builder, id, analysis, model);
  if (tiling.vector) arrange_loops(builder, analysis, tiling);
  const std::optional<NestId> copies = share_scatter(builder, id, model.price(tiling).large);
  id = copies.value_or(id);

  if (tiling.vector) {
    const std::string stem = name_of(analysis.dimensions[*tiling.vector].axis);
    const LoopId row{id, plan[id].loops.back().axis};
    builder.apply<vectorize>(
        builder.split(row, tiling.cuts[*tiling.vector].tile, stem + "_tile", stem + "_lane").inner);
  }
  if (updates) place_updates(builder, *updates, plan.loop_at(id, copies ? 1 : 0));
  unroll_short_loops(builder, id);
}

}  // namespace texc::autoschedule
