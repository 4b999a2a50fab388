#include <algorithm>

#include "autoschedule/gpu/rules.h"
#include "autoschedule/gpu/spreading.h"
#include "ir/simplify.h"
#include "schedule/axis_ranges.h"
#include "schedule/primitives/primitives.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

constexpr std::int64_t narrow_row = 4;
constexpr std::int64_t copies = 1024;
/// With this many updates to an element, clearing and summing the copies costs less than the
/// updates.
constexpr std::int64_t crowded = 4 * copies;

}  // namespace

bool suits_atomics(const Draft& draft, NestId id) {
  const Nest& nest = draft.plan()[id];
  return obstacle_to_atomics(nest).empty() &&
         (!draft.target().gpu.value().repeatable || is_exact_in_any_order(*nest.combiner));
}

void give_crowded_sum_copies(Draft& draft, NestId id) {
  const Nest& nest = draft.plan()[id];
  if (nest.combiner->kind != ReducerKind::Sum || nest.results.front()->dtype != Float32) return;
  const Expr elements = exact_points(axes_of(nest.results.front()->shape));
  const Expr updates = exact_points(nest.axes) * exact_points(nest.reduce_axes);
  const Expr is_crowded = simplify(elements * crowded <= updates);
  if (!draft.assumes(is_crowded)) {
    if (!is_const(is_crowded))
      draft.variants.push_back({is_crowded, {}, "Many updates meet in " + nest.name + "."});
    return;
  }
  const std::string name = nest.name;
  draft.explain("{} parts of the updates of {} fill copies of their own.", copies, name);
  draft.reorder(id, joined({loops_of(nest.reduce_axes), loops_of(nest.axes)}));
  const std::string all = draft.fuse(id, loops_of(nest.reduce_axes), "update");
  const std::string part = nest.fresh_axis_name("part");
  draft.add("partition {}.{} {} as {} {}", name, all, copies, part, nest.fresh_axis_name("within"));
  draft.add_stage(fmt::format("rfactor {}.{}", name, part), name + "_parts");
}

void spread_scatter(Draft& draft, NestId id) {
  const Nest& nest = draft.plan()[id];
  // Loops of different roles cannot be fused, so each role gets its own threads.
  std::vector<Axis> inner = nest.axes;
  std::vector<Axis> outer;
  Loops serial;
  for (const Axis& axis : nest.reduce_axes) {
    if (suits_atomics(draft, id) && has_fixed_range(axis)) {
      outer.push_back(axis);
    } else {
      serial.push_back(name_of(axis));
    }
  }
  if (!outer.empty()) draft.explain("{} takes its updates atomically, in any order.", nest.name);
  if (inner.empty() || (!outer.empty() && nest.loops.back().role != Role::Pure))
    std::swap(inner, outer);
  if (inner.empty()) return;

  draft.reorder(id, joined({loops_of(outer), loops_of(inner), serial}));
  std::int64_t along_x = power_of_two_for(draft.points(inner), usual_block);
  const Expr width = exact_points(inner);
  if (!is_const(width) && !outer.empty()) {
    // Rows of unknown width are often narrow, and threads past their end would idle.
    along_x = std::min(along_x, Gpu::warp);
    Substitution ones;
    for (const Expr& size : collect({width}, Op::Var)) ones[size] = make_index(1);
    draft.variants.push_back({width < narrow_row, ones, nest.name + " may have narrow rows."});
  }
  const auto spread = [&](const std::vector<Axis>& axes, const std::string& name,
                          std::int64_t threads, LoopKind thread, LoopKind block) {
    std::string loop = draft.fuse(id, loops_of(axes), name);
    if (threads > 1) bind_loop(draft, id, split_off(draft, id, loop, threads, "thread"), thread);
    bind_loop(draft, id, loop, block);
  };
  spread(inner, "column", along_x, LoopKind::ThreadX,
         outer.empty() ? LoopKind::BlockX : LoopKind::BlockY);
  if (!outer.empty())
    spread(outer, "row", usual_block / along_x, LoopKind::ThreadY, LoopKind::BlockX);
}

}  // namespace texc::autoschedule
