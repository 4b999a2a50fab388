#include <algorithm>
#include <bit>

#include "autoschedule/cpu/rules.h"
#include "autoschedule/cpu/tiling.h"
#include "base/diagnostics.h"
#include "ir/integer_ops.h"
#include "ir/presence.h"
#include "ir/simplify.h"
#include "schedule/axis_ranges.h"
#include "schedule/primitives/plain_order.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

/// A private copy of the result has to be cleared and merged, so each needs this many updates per
/// element. Their number never depends on the threads, so neither do the result's bits.
constexpr std::int64_t updates_per_copied_element = 4;
constexpr std::int64_t max_copies = 16;
constexpr std::int64_t default_copies = 4;
/// This many parts that no update leaves keep the threads busy without any copies.
constexpr std::int64_t enough_parts = 32;
/// Each step of fused loops starts with a division, which this many updates hide.
constexpr double least_fused_updates = 256;
/// Threads that share out columns each take at least this many bytes of a row: CPUs fetch cache
/// lines in pairs.
constexpr std::int64_t least_column_bytes = 2 * cache_line;

Expr count_of(const std::vector<Expr>& extents) {
  Expr product = make_index(1);
  for (const Expr& extent : extents) product = product * extent;
  return product;
}

/// The outermost loops around all others, whose steps write apart, as many as make enough parts.
struct OwnParts {
  Loops loops;
  Expr count = make_index(1);

  OwnParts(NestId id, const Nest& nest) {
    for (std::size_t i = 0; i + 1 < nest.loops.size() && !are_enough(); ++i) {
      const int d = position(nest.axis_variables(), nest.loops[i].axis);
      if (d < 0) break;
      loops.push_back({id, nest.axes[d]});
      count = simplify(count * (nest.axes[d].hi() - nest.axes[d].lo()));
    }
  }
  bool are_enough() const { return is_const(count) && count->value >= enough_parts; }
};

/// Vectorises the innermost loop if its steps update neighbouring elements.
void vectorize_rows(ScheduleBuilder& builder, const LoopId& loop) {
  const NestId id = loop.nest;
  const AccessAnalysis analysis(builder, RemainingLoops::whole(builder.plan(), id), false);
  const Nest& nest = builder.plan()[id];
  for (std::size_t d = 0; d < analysis.dimensions.size(); ++d) {
    const Dimension& row = analysis.dimensions[d];
    if (!analysis.is_pure(d) || analysis.write.steps[d] != Step::Next ||
        nest.loops_from(row.axis).back() + 1 != nest.loops.size())
      continue;
    if (row.extent == 1) return;
    std::int64_t width = analysis.lanes;
    while (row.is_fixed && width < 4 * std::int64_t{analysis.lanes} &&
           row.extent % (2 * width) == 0)
      width *= 2;
    if (row.is_fixed) width = std::min(width, row.extent);
    const std::string stem = name_of(row.axis);
    builder.apply<vectorize>(builder.split(loop, width, stem + "_tile", stem + "_lane").inner);
    return;
  }
}

/// A thread that owns rows looks at every index, so each must stand for many updates.
double updates_per_index(ScheduleBuilder& builder, const Nest& nest) {
  std::vector<Axis> axes = nest.axes;
  std::erase_if(axes, [&](const Axis& axis) {
    return std::ranges::any_of(nest.written_index(), [&](const Expr& index) {
      return index->reads_memory && uses(index, axis);
    });
  });
  return builder.points(axes);
}

std::int64_t copies_for(ScheduleBuilder& builder, const Nest& nest, const OwnParts& parts,
                        double updates) {
  if (nest.reduce_axes.empty() || !std::ranges::all_of(nest.reduce_axes, has_fixed_range) ||
      parts.are_enough() || lacks_identity(*nest.combiner) || needs_plain_order(nest))
    return 1;
  std::vector<Expr> extents;
  for (const auto* axes : {&nest.axes, &nest.reduce_axes}) {
    for (const Axis& axis : *axes) extents.push_back(axis.hi() - axis.lo());
  }
  const Expr elements = count_of(nest.results.front()->shape);
  const Expr is_dense =
      simplify(elements * (2 * default_copies) <= count_of(extents) && parts.count < enough_parts);
  const double ratio =
      updates / static_cast<double>(builder.estimate(elements)) / updates_per_copied_element;
  if (is_const(is_dense)) {
    return static_cast<std::int64_t>(
        std::bit_floor(static_cast<unsigned>(std::clamp<double>(ratio, 1, max_copies))));
  }
  if (ratio >= default_copies && builder.is_variant()) return default_copies;

  Variant dense{is_dense, {}, fmt::format("Many updates meet in each element of {}.", nest.name)};
  for (const Expr& size : collect({nest.reduce_axes.front().hi()}, Op::Var))
    dense.guesses[size] = make_index(1 << 28);
  if (dense.guesses.empty()) return 1;
  if (!nest.axes.empty() && nest.axes.back().hi()->op == Op::Var) {
    const Expr& row = nest.axes.back().hi();
    Variant narrow{row == 1 && is_dense, dense.guesses,
                   dense.reason + " Rows of one element need no vectors."};
    narrow.guesses[row] = make_index(1);
    builder.variants.push_back(std::move(narrow));
  }
  builder.variants.push_back(std::move(dense));
  return 1;
}

}  // namespace

void tile_scatter(ScheduleBuilder& builder, const RemainingLoops& remaining) {
  const Plan& plan = builder.plan();
  NestId id = remaining.nest;
  if (plan[id].loops.empty()) return;
  const std::string name = plan[id].name;
  const double updates = builder.points(plan[id]);
  const auto loop_at = [&](std::size_t position) { return plan.loop_at(id, position); };
  const auto innermost = [&] { return loop_at(plan[id].loops.size() - 1); };
  if (updates < 2 * least_parallel_cycles) return vectorize_rows(builder, innermost());

  const Nest& nest = plan[id];
  const OwnParts parts(id, nest);
  if (const std::int64_t copies = copies_for(builder, nest, parts, updates); copies > 1) {
    builder.explain("{} is small beside its updates, so {} parts of them fill copies of their own.",
                    name, copies);
    const std::string stem = name_of(nest.reduce_axes.front());
    LoopId part =
        builder.partition({id, nest.reduce_axes.front()}, copies, stem + "_part", stem + "_within")
            .outer;
    part.nest = id = builder.rfactor(part, "_parts");
    Loops order{part};
    for (std::size_t i = 0; i < plan[id].loops.size(); ++i) {
      if (loop_at(i) != part) order.push_back(loop_at(i));
    }
    builder.reorder(order);
    builder.apply<parallel>(part);
    vectorize_rows(builder, innermost());
    tile_map(builder, RemainingLoops::whole(plan, plan[id].fill().value()));
    return tile_reduction(builder, RemainingLoops::whole(plan, remaining.nest));
  }

  const int threads = builder.target().threads;
  const auto extent_at = [&](std::size_t position) {
    const auto is_it = [&](const Axis& axis) { return axis.same_as(nest.loops[position].axis); };
    const auto axis = std::ranges::find_if(nest.axes, is_it);
    return axis != nest.axes.end() && is_const(axis->hi()) ? axis->hi()->value : 0;
  };
  const std::int64_t columns =
      least_column_bytes / static_cast<std::int64_t>(size_of(nest.results.front()->dtype));
  if (!parts.loops.empty() &&
      (nest.reduce_axes.empty() || !is_const(parts.count) || parts.count->value >= threads)) {
    builder.explain("Each step of {}.{} writes its own part.", name, stem_of(parts.loops));
    Loops loops = parts.loops;
    const auto steps = static_cast<std::int64_t>(
        least_fused_updates * static_cast<double>(builder.estimate(parts.count)) / updates);
    if (LoopId& last = loops.back(); loops.size() > 1 && steps > 1)
      last = builder.split(last, steps, last.name() + "_block", last.name() + "_in").outer;
    builder.apply<parallel>(builder.fuse(loops, "part"));
  } else if (const std::int64_t row = extent_at(nest.loops.size() - 1); row >= threads * columns) {
    builder.explain("Each thread owns some columns of {}.", name);
    const std::string stem = innermost().name();
    Loops order{builder
                    .split(innermost(), round_up(ceil_div(row, threads), columns), stem + "_block",
                           stem + "_in")
                    .outer};
    for (std::size_t i = 0; i + 2 < nest.loops.size(); ++i) order.push_back(loop_at(i));
    builder.reorder(order);
    builder.apply<parallel>(order.front());
  } else if (!nest.reduce_axes.empty() &&
             updates_per_index(builder, nest) >= static_cast<double>(columns)) {
    builder.explain("Each thread owns some rows of {}.", name);
    builder.apply<parallel>(LoopId{id, nest.reduce_axes.front()});
  }
  vectorize_rows(builder, innermost());
}

}  // namespace texc::autoschedule
