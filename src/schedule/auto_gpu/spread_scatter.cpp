#include <algorithm>

#include "schedule/auto_gpu/rules.h"
#include "schedule/auto_gpu/spreading.h"
#include "schedule/axis_ranges.h"
#include "schedule/primitives/primitives.h"

namespace texc::schedule {

using namespace ir;

namespace {

constexpr std::int64_t narrow_row = 4;

}  // namespace

bool suits_atomics(const Draft& draft, NestId id) {
  const Nest& nest = draft.plan()[id];
  return obstacle_to_atomics(nest).empty() &&
         (!draft.target().gpu.value().repeatable || is_exact_in_any_order(*nest.combiner));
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

}  // namespace texc::schedule
