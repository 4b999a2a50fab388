#include <algorithm>

#include "autoschedule/gpu/mapping.h"
#include "autoschedule/gpu/rules.h"
#include "ir/simplify.h"
#include "schedule/axis_ranges.h"
#include "schedule/primitives/primitives.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

/// With this many updates to an element, clearing and summing the parts costs less than the
/// updates.
constexpr std::int64_t crowded = 4 * most_parts;
/// Rows of unknown width get a version of the program for when they are narrower than this.
constexpr std::int64_t narrow_row = 4;

}  // namespace

bool suits_atomics(const ScheduleBuilder& builder, NestId id) {
  const Nest& nest = builder.plan()[id];
  return obstacle_to_atomics(nest).empty() &&
         (!gpu_of(builder).repeatable || is_exact_in_any_order(*nest.combiner));
}

void give_crowded_sum_copies(ScheduleBuilder& builder, NestId id) {
  const Nest& nest = builder.plan()[id];
  if (nest.combiner->kind != ReducerKind::Sum || nest.results.front()->dtype != Float32) return;
  const Expr elements = exact_points(axes_of(nest.results.front()->shape));
  const Expr updates = exact_points(nest.axes) * exact_points(nest.reduce_axes);
  const Expr is_crowded = simplify(elements * crowded <= updates);
  if (!builder.assumes(is_crowded)) {
    if (!is_const(is_crowded))
      builder.variants.push_back({is_crowded, {}, "Many updates meet in " + nest.name + "."});
    return;
  }
  builder.explain("{} parts of the updates of {} fill copies of their own.", most_parts, nest.name);
  builder.reorder(joined({loops_of(id, nest.reduce_axes), loops_of(id, nest.axes)}));
  const LoopId all = builder.fuse(loops_of(id, nest.reduce_axes), "update");
  builder.rfactor(builder.partition(all, most_parts, "part", "within").outer, "_parts");
}

void map_scatter(ScheduleBuilder& builder, NestId id) {
  const Nest& nest = builder.plan()[id];
  // Loops of different roles cannot be fused, so each role gets its own threads.
  std::vector<Axis> inner = nest.axes;
  std::vector<Axis> outer;
  Loops serial;
  for (const Axis& axis : nest.reduce_axes) {
    if (suits_atomics(builder, id) && has_fixed_range(axis)) {
      outer.push_back(axis);
    } else {
      serial.push_back({id, axis});
    }
  }
  if (!outer.empty()) builder.explain("{} takes its updates atomically, in any order.", nest.name);
  if (inner.empty() || (!outer.empty() && nest.loops.back().role != Role::Pure))
    std::swap(inner, outer);
  if (inner.empty()) return;

  builder.reorder(joined({loops_of(id, outer), loops_of(id, inner), serial}));
  std::int64_t along_x = power_of_two_for(builder.points(inner), default_block_size);
  const Expr width = exact_points(inner);
  if (!is_const(width) && !outer.empty()) {
    // Rows of unknown width are often narrow, and threads past their end would idle.
    along_x = std::min(along_x, Gpu::warp);
    Substitution ones;
    for (const Expr& size : collect({width}, Op::Var)) ones[size] = make_index(1);
    builder.variants.push_back({width < narrow_row, ones, nest.name + " may have narrow rows."});
  }
  const auto map_to_threads = [&](const std::vector<Axis>& axes, const std::string& name,
                                  std::int64_t threads, LoopKind thread, LoopKind block) {
    LoopId loop = builder.fuse(loops_of(id, axes), name);
    if (threads > 1) builder.apply<bind_loop>(split_off(builder, loop, threads, "thread"), thread);
    builder.apply<bind_loop>(loop, block);
  };
  map_to_threads(inner, "column", along_x, LoopKind::ThreadX,
                 outer.empty() ? LoopKind::BlockX : LoopKind::BlockY);
  if (!outer.empty())
    map_to_threads(outer, "row", default_block_size / along_x, LoopKind::ThreadY, LoopKind::BlockX);
}

}  // namespace texc::autoschedule
