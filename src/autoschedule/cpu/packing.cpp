#include "autoschedule/cpu/packing.h"

#include <algorithm>

#include "autoschedule/cpu/rules.h"
#include "autoschedule/cpu/tiling.h"
#include "base/diagnostics.h"
#include "ir/linear.h"
#include "ir/vectors.h"
#include "schedule/primitives/primitives.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

/// Batch axes go outside the panels, and reduce axes inside them in the order of their loops.
std::vector<StorageDimension> panel_layout(const Nest& reader, const Nest& copy,
                                           const Packing& packing) {
  std::vector<StorageDimension> outer;
  std::vector<StorageDimension> inner;
  const auto column = static_cast<std::size_t>(position(packing.load->operands, packing.axis));
  std::vector<std::size_t> dimensions;
  for (std::size_t d = 0; d < copy.axes.size(); ++d) {
    if (d != column) dimensions.push_back(d);
  }
  const auto depth = [&](std::size_t d) {
    std::size_t deepest = 0;
    for (std::size_t i = 0; i < reader.reduce_axes.size(); ++i) {
      if (uses(packing.load->operands[d], reader.reduce_axes[i]))
        deepest = std::max(deepest, reader.loops_from(reader.reduce_axes[i]).back() + 1);
    }
    return deepest;
  };
  std::ranges::stable_sort(dimensions, {}, depth);
  for (const std::size_t d : dimensions) (depth(d) == 0 ? outer : inner).push_back({d});
  outer.push_back({column, StorageDimension::Part::Quotient, packing.width});
  outer.insert(outer.end(), inner.begin(), inner.end());
  outer.push_back({column, StorageDimension::Part::Remainder, packing.width});
  return outer;
}

/// The copy reads its source in the order in which that lies in memory.
void tile_copy(ScheduleBuilder& builder, NestId id, const Expr& column_axis, std::int64_t width,
               bool may_fork) {
  // As a block, the column axis is not merged with its neighbours.
  RemainingLoops remaining = RemainingLoops::whole(builder.plan(), id);
  const Nest& copy = builder.plan()[id];
  const int axis = position(copy.axis_variables(), column_axis);
  remaining.axes[axis].extent = std::max(builder.estimate(copy.axes[axis].hi()), width);
  // Nor is a symbolic axis merged into the one before, in a copy that is made a block at a time:
  // the merged loop would run through whole rows of the block, however short those of the data are.
  for (int d = 1; copy.level && d < std::ssize(copy.axes); ++d) {
    if (d != axis && d - 1 != axis && !is_const(copy.axes[d].hi()) &&
        !is_const(copy.axes[d - 1].hi(), 1))
      remaining.axes[d].extent = builder.estimate(copy.axes[d].hi());
  }
  const AccessAnalysis analysis(builder, remaining, true);
  const auto found = std::ranges::find_if(
      analysis.dimensions, [&](const Dimension& d) { return d.axis.same_as(column_axis); });
  const auto column = static_cast<std::size_t>(found - analysis.dimensions.begin());
  const Access& source = analysis.reads.empty() ? analysis.write : analysis.reads.front();
  Tiling tiling(analysis);
  tiling.vector = column;
  tiling.cuts[column].tile = width;
  if (width > analysis.lanes && width % analysis.lanes == 0 &&
      (source.steps[column] != Step::Next || width % (2 * analysis.lanes) != 0)) {
    tiling.lanes = analysis.lanes;
  }
  std::ranges::stable_sort(tiling.order, std::greater(),
                           [&](std::size_t d) { return source.strides[d]; });
  if (const std::size_t along = tiling.order.back();
      along != column && source.steps[along] == Step::Next) {
    // Half a cache line of each row at once, in case the rows evict each other.
    const std::int64_t side = transposition_side(source.load.dtype());
    const bool is_long =
        analysis.dimensions[along].extent >= 16 * side && width <= 2 * std::int64_t{analysis.lanes};
    tiling.cuts[along].tile = is_long ? 2 * side : side;
  } else if (along == column && width < analysis.lanes && tiling.order.size() > 1) {
    // A narrow panel gets several steps at once, which fill whole cache lines.
    const std::size_t depth = tiling.order[tiling.order.size() - 2];
    tiling.cuts[depth].tile = std::min<std::int64_t>(8, analysis.dimensions[depth].extent);
  }

  const double vectors = analysis.points() / analysis.lanes;
  tiling.is_parallel = may_fork && 4 * vectors > least_parallel_cycles;
  if (tiling.is_parallel) {
    // Threads that take turns along a panel would share its cache lines, so a task has many rows.
    constexpr double tiles_per_task = 1024;
    tiling.choose_blocks(analysis, tiling.order, tiles_per_task);
  }
  write_tiling(builder, analysis, tiling);
}

/// Stores the copy's last axis by phase, and fills one phase after the other.
void separate_phases(ScheduleBuilder& builder, NestId id, std::int64_t spacing, bool may_fork) {
  const Nest& copy = builder.plan()[id];
  Loops outer = loops_of(id, copy.axes);
  const LoopId last = outer.back();
  outer.pop_back();
  Layout layout{id, {}};
  for (std::size_t d = 0; d < outer.size(); ++d) layout.dimensions.push_back({d});
  for (const auto part : {StorageDimension::Part::Remainder, StorageDimension::Part::Quotient})
    layout.dimensions.push_back({outer.size(), part, spacing});
  builder.apply<set_layout>(layout);

  const std::int64_t lanes = builder.target().vector_bytes /
                             static_cast<std::int64_t>(size_of(copy.results.front()->dtype));
  const auto [step, phase] =
      builder.split(last, spacing, last.name() + "_step", last.name() + "_phase");
  const auto [tile, lane] =
      builder.split(step, lanes, last.name() + "_tile", last.name() + "_lane");
  builder.reorder({tile, phase, lane});
  builder.apply<unroll>(phase);
  builder.apply<vectorize>(lane);
  if (may_fork && !outer.empty() && builder.points(copy) > least_parallel_cycles) {
    builder.apply<parallel>(builder.fuse(outer, "task"));
  }
}

}  // namespace

std::int64_t spacing_of(const Expr& load, const Expr& axis) {
  const std::optional<Linear> stride = stride_of(load->operands.back(), axis);
  return stride && stride->is_constant() ? stride->constant : 0;
}

void gather_samples(ScheduleBuilder& builder, const RemainingLoops& remaining) {
  constexpr double least_reuse = 16;
  const Nest& nest = builder.plan()[remaining.nest];
  const std::vector<Expr> loads = builder.plan().loads(remaining.nest);
  for (const Expr& load : loads) {
    const auto is_rival = [&](const Expr& other) { return buffer_of(other) == buffer_of(load); };
    std::vector<Axis> ignored = nest.axes;
    std::erase_if(ignored, [&](const Axis& axis) { return uses(load, axis); });
    if (load->operands.empty() || !sampling_axis(nest, load, load->operands.size() - 1) ||
        builder.points(ignored) < least_reuse || std::ranges::count_if(loads, is_rival) > 1) {
      continue;
    }
    // With another dimension last, whole rows are skipped, which costs nothing.
    const std::optional<NestId> producer = builder.plan().producer(buffer_of(load));
    if (producer && !builder.plan()[*producer].storage.layout.empty()) continue;
    const std::string& name = buffer_of(load)->name;
    builder.explain("The elements of {} that {} skips are left out of a copy.", name, nest.name);
    const NestId copy = builder.cache_read(buffer_of(load), {remaining.nest}, "_samples");
    RemainingLoops whole = RemainingLoops::whole(builder.plan(), copy);
    whole.may_fork = remaining.may_fork;
    if (remaining.block_loop) builder.apply<compute_at>(copy, *remaining.block_loop);
    tile_map(builder, whole);
  }
}

void absorb_producer(ScheduleBuilder& builder, const BufferPtr& source) {
  const Plan& plan = builder.plan();
  const std::optional<NestId> producer = plan.producer(source);
  if (!producer || plan[*producer].reduces() || plan.readers(*producer).size() != 1 ||
      !obstacle_to_inlining(plan, *producer).empty()) {
    return;
  }
  // The root of a group keeps its loops, as its members are computed in them.
  const auto is_member = [&](NestId id) {
    return plan[id].level && plan[id].level->nest == *producer;
  };
  if (std::ranges::any_of(plan.order(), is_member)) return;
  builder.explain("{} is computed as it is copied.", source->name);
  builder.apply<compute_inline>(*producer);
}

NestId pack(ScheduleBuilder& builder, const RemainingLoops& remaining, const Packing& packing) {
  const Plan& plan = builder.plan();
  const BufferPtr source = buffer_of(packing.load);
  const NestId copy = builder.cache_read(source, {remaining.nest, packing.axis}, "_packed");
  if (packing.level) builder.apply<compute_at>(copy, *packing.level);
  if (position(packing.load->operands, packing.axis) < 0) {
    separate_phases(builder, copy, spacing_of(packing.load, packing.axis), !packing.level);
    return copy;
  }
  builder.apply<set_layout>(Layout{copy, panel_layout(plan[remaining.nest], plan[copy], packing)});

  absorb_producer(builder, source);
  tile_copy(builder, copy, plan[copy].axes[position(packing.load->operands, packing.axis)],
            packing.width, !packing.level);
  return copy;
}

}  // namespace texc::autoschedule
