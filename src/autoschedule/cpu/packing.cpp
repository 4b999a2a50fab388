#include "autoschedule/cpu/packing.h"

#include <algorithm>

#include "ir/linear.h"
#include "ir/vectors.h"
#include "schedule/axis_ranges.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

struct Packing {
  Expr load;
  Expr axis;
  std::int64_t width;
  /// The loop to make it at; without one, it is made once, outside all loops.
  std::optional<LoopId> level;
};

/// The constant by which the load's last index multiplies `axis`, as in a strided convolution, or
/// 0.
std::int64_t spacing_of(const Expr& load, const Expr& axis) {
  const std::optional<Linear> stride = stride_of(load->operands.back(), axis);
  return stride && stride->is_constant() ? stride->constant : 0;
}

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
  // How deep the innermost reduce loop lies that moves along a dimension, or 0 if none does.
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
  const AccessAnalysis analysis(builder, remaining, /*merge=*/true);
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
    const std::size_t steps = tiling.order[tiling.order.size() - 2];
    tiling.cuts[steps].tile = std::min<std::int64_t>(8, analysis.dimensions[steps].extent);
  }

  // Threads that take turns along a panel would share its cache lines, so a task has many rows.
  const double fork = machine_of(builder.target()).fork;
  tiling.is_parallel = may_fork && analysis.points() / analysis.lanes > fork;
  if (tiling.is_parallel) tiling.choose_blocks(analysis, tiling.order, fork / 4);
  write_loops(builder, analysis, tiling, 2.0 / analysis.lanes);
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
  if (may_fork && !outer.empty() && builder.points(copy) > 4 * machine_of(builder.target()).fork) {
    builder.apply<parallel>(builder.fuse(outer, "task"));
  }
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

/// The last loop outside the accumulators whose steps take `load` to another panel.
std::optional<std::size_t> loop_over_panels(const Nest& nest, const Expr& load) {
  std::optional<std::size_t> last;
  for (const Axis& axis : nest.all_axes()) {
    for (const std::size_t loop : nest.loops_from(axis)) {
      if (uses(load, axis) && loop < nest.accumulator_level())
        last = std::max(last.value_or(0), loop);
    }
  }
  return last;
}

/// Where a copy is made. A task of dot products is too short to repay one of its own. In a group,
/// an operand that all blocks read whole is packed outside them.
std::optional<LoopId> level_of_copy(const ScheduleBuilder& builder, const RemainingLoops& remaining,
                                    const Candidate& candidate, const Access& read,
                                    const std::optional<LoopId>& block) {
  const std::optional<NestId> producer = builder.plan().producer(buffer_of(read.load));
  const bool is_made_in_group = producer && builder.plan()[*producer].level;
  if (builder.reads_constant(read.load) && !is_made_in_group) return std::nullopt;
  const std::optional<RemainingLoops::Group>& group = remaining.group;
  if (group && !uses(read.load, group->block_axis) && !is_made_in_group) return group->batch_loop;
  const std::size_t v = candidate.tiling.vector.value();
  if (block && candidate.analysis->is_pure(v) && read.moves(v)) return block;
  return group ? std::optional(group->level) : std::nullopt;
}

}  // namespace

std::optional<std::size_t> packing_dimension(const ScheduleBuilder& builder, const Nest& nest,
                                             const Candidate& tile, std::size_t read) {
  const AccessAnalysis& analysis = *tile.analysis;
  const Access& access = analysis.reads[read];
  const Expr& load = access.load;
  const std::optional<NestId> producer = builder.plan().producer(buffer_of(load));
  if (load->needs_guard || (producer && builder.plan()[*producer].is_open())) return std::nullopt;
  std::size_t across = tile.tiling.vector.value();
  // The panels of a constant cost nothing, so even a product with a single row gets them.
  const bool is_constant = builder.reads_constant(load);
  const auto is_broadcast = [&](const Access& other) { return !other.moves(across); };
  bool is_reused = is_constant && std::ranges::any_of(analysis.reads, is_broadcast);
  for (std::size_t d = 0; d < analysis.dimensions.size(); ++d) {
    const Dimension& dimension = analysis.dimensions[d];
    const bool is_plain = access.steps[d] != Step::Irregular && dimension.loops.size() == 1;
    if (dimension.sets_a_range || (access.moves(d) && !is_plain)) return std::nullopt;
    is_reused |= !access.moves(d) && dimension.extent > 1;
    // An operand that is the same in all lanes is packed by the rows of a tile.
    if (!access.moves(across) && access.steps[d] == Step::Next && tile.is_row(d) &&
        tile.tiling.cuts[d].tile > 1)
      across = d;
  }
  const auto moves = [&](std::size_t d) { return access.moves(d); };
  if (!is_reused || !moves(across) || std::ranges::none_of(tile.reduce_dimensions(), moves))
    return std::nullopt;
  if (across != tile.tiling.vector &&
      (is_constant || !std::ranges::all_of(nest.reduce_axes, has_fixed_range)))
    return std::nullopt;
  // Dot products gain only from a transposition.
  if (tile.tiling.reduces_lanes(analysis) &&
      (across != tile.tiling.vector || access.steps[across] != Step::Far || nest.keeps_order() ||
       tile.reduce_dimensions().size() > 1 || is_constant))
    return std::nullopt;

  // The copy must serve this read alone, or a constant's reads that have the axis in one place. The
  // axis must be in just one index.
  const Expr& axis = analysis.dimensions[across].axis;
  const auto varies = [&](const Expr& e) { return uses(e, axis); };
  const int place = position(load->operands, axis);
  const auto is_rival = [&](const Expr& other) {
    return buffer_of(other) == buffer_of(load) && !other.same_as(load) && varies(other) &&
           !(is_constant && place >= 0 && position(other->operands, axis) == place &&
             std::ranges::count_if(other->operands, varies) == 1 && !other->needs_guard);
  };
  if (std::ranges::any_of(builder.plan().loads(analysis.dimensions[across].loops.front().nest),
                          is_rival) ||
      std::ranges::count_if(load->operands, varies) > 1)
    return std::nullopt;
  const bool has_phases = access.steps[across] == Step::Near && spacing_of(load, axis) > 1 &&
                          !sampling_axis(nest, load, load->operands.size() - 1);
  return has_phases || place >= 0 ? std::optional(across) : std::nullopt;
}

bool can_prefetch(const ScheduleBuilder& builder, const Candidate& candidate) {
  const AccessAnalysis& analysis = *candidate.analysis;
  const auto is_column = [&](const Access& read) { return read.moves(*candidate.tiling.vector); };
  if (std::ranges::count_if(analysis.reads, is_column) != 1) return false;
  const Access& column = *std::ranges::find_if(analysis.reads, is_column);
  if (packs_constant(builder, candidate)) return candidate.tiling.vector_leads;
  // In place, it only helps where the hardware just loses track of the rows.
  const auto is_cut = [&](std::size_t d) {
    const auto block = static_cast<double>(candidate.tiling.cuts[d].block);
    const bool is_packed = candidate.tiling.packs(&column - analysis.reads.data());
    return column.moves(d) && block > 0 &&
           (is_packed ||
            (!analysis.is_pure(d) && block <= 2 * machine_of(builder.target()).streams));
  };
  return analysis.is_fixed() && is_predictable(column.load) && !column.load->needs_guard &&
         candidate.reduce_dimensions().size() == 1 &&
         std::ranges::any_of(candidate.tiling.order, is_cut);
}

void feed_operands(ScheduleBuilder& builder, const RemainingLoops& remaining,
                   const Candidate& candidate, const std::optional<LoopId>& block) {
  const Plan& plan = builder.plan();
  const Nest& nest = plan[remaining.nest];
  const AccessAnalysis& analysis = *candidate.analysis;
  const Tiling& tiling = candidate.tiling;
  std::vector<std::optional<std::size_t>> across(analysis.reads.size());
  for (const std::size_t i : tiling.packed)
    across[i] = packing_dimension(builder, nest, candidate, i);

  for (std::size_t i = 0; i < analysis.reads.size(); ++i) {
    const Access& read = analysis.reads[i];
    const std::string& name = buffer_of(read.load)->name;
    if (across[i] && position(plan.loads(remaining.nest), read.load) < 0)
      continue;  // Packed already.
    Expr fetched = read.load;
    std::optional<LoopId> loop = block;
    if (const std::optional<std::size_t>& d = across[i]) {
      const std::optional<LoopId> level = level_of_copy(builder, remaining, candidate, read, block);
      const bool is_folded = !level && builder.reads_constant(read.load);
      builder.explain(
          "{} is packed into panels {}.", name,
          is_folded ? "once, when the kernel is built" : "that the tile reads straight through");
      const NestId copy =
          pack(builder, remaining,
               {read.load, analysis.dimensions[*d].axis, tiling.cuts[*d].tile, level});
      if (is_folded) {
        // With a single tile of rows, there is no other work to hide the wait behind.
        const std::optional<std::size_t> position = loop_over_panels(nest, read.load);
        if (!position || *position + 1 == nest.accumulator_level()) continue;
        loop = plan.loop_at(remaining.nest, *position);
        fetched = make_load(plan[copy].results.front(), plan[copy].axis_variables());
      } else {
        if (level != block || plan.loads(copy).size() != 1) continue;
        fetched = plan.loads(copy).front();
      }
    }
    if (!tiling.prefetches || !read.moves(*tiling.vector) || !loop || fetched->needs_guard ||
        !is_predictable(fetched))
      continue;
    builder.explain("The next block of {} is fetched while this one is in use.", name);
    builder.apply<prefetch>(buffer_of(fetched), *loop, 1);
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

}  // namespace texc::autoschedule
