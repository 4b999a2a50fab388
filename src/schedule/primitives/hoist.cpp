// Work that is the same in each step of a loop moves to a stage of its own:
//
//     Z[i, c] = sum(exp(S[i, j]) * V[j, c], axis=j)
//
// becomes `Z_hoisted[i, j] = exp(S[i, j])`, and a plain product.

#include <algorithm>

#include "base/diagnostics.h"
#include "ir/walk.h"
#include "schedule/axis_ranges.h"
#include "schedule/primitives/define.h"
#include "schedule/primitives/movable_parts.h"
#include "schedule/primitives/new_nests.h"
#include "schedule/primitives/primitives.h"
#include "schedule/quantised/factors.h"

namespace texc::schedule {

using namespace ir;

std::vector<Expr> hoistable_parts(const Nest& nest, const Expr& axis) {
  if (!nest.combiner || !obstacle_to_rewriting(nest).empty() ||
      !std::ranges::all_of(nest.reduce_axes, has_fixed_range))
    return {};
  return largest_parts(nest.operands, [&](const Expr& e) { return !uses(e, axis); });
}

std::vector<NestId> hoist(Plan& plan, const LoopId& loop) {
  const NestId id = loop.nest;
  const std::vector<Expr> parts = hoistable_parts(plan[id], loop.axis);
  if (parts.empty()) {
    const std::string obstacle = obstacle_to_rewriting(plan[id]);
    fail(
        "cannot hoist anything out of {}: {}", plan.name_of(loop),
        obstacle.empty() ? "no arithmetic in what it combines is the same in each step" : obstacle);
  }
  std::vector<Expr> loads;
  for (const Expr& part : parts) {
    std::vector<Axis> axes = axes_used(plan[id], {part});
    // Weights have their pure axes last, along which a product's vectors run.
    const auto is_reduced = [&](const Axis& axis) {
      return position(plan[id].axis_variables(), axis) < 0;
    };
    if (part->reads_memory && reads_only_constants(plan, part))
      std::ranges::stable_partition(axes, is_reduced);
    loads.push_back(tabulate(plan, id, plan[id].name + "_hoisted", axes, part));
  }
  PartReplacer replace(parts, loads);
  for (Expr& operand : plan[id].operands) operand = replace(operand);
  plan.redefined(id);
  std::vector<NestId> made;
  made.reserve(loads.size());
  for (const Expr& load : loads) made.push_back(plan.producer(buffer_of(load)).value());
  return made;
}

namespace {

const Definition<hoist> hoist_directive({
    .name = "hoist",
    .parameters = {"loop"},
    .example = "hoist Z.c",
    .summary = "Moves what a reduction would repeat in each step of `loop` to `stage_hoisted`.",
});

}  // namespace
}  // namespace texc::schedule
