// The updates of a scatter may collide, so they go one at a time. The arithmetic that leads up to
// them need not:
//
//     H[int64(X[e] * 8)] += 1
//
// becomes `H_updates[e] = int64(X[e] * 8)`, which can have vectors, and `H[H_updates[e]] += 1`.

#include "base/diagnostics.h"
#include "ir/walk.h"
#include "schedule/axis_ranges.h"
#include "schedule/primitives/define.h"
#include "schedule/primitives/movable_parts.h"
#include "schedule/primitives/new_nests.h"
#include "schedule/primitives/primitives.h"

namespace texc::schedule {

using namespace ir;

std::vector<Expr> precomputable_parts(const Nest& nest, const Expr& axis) {
  const std::vector<Axis> own = axes_used(nest, {axis});
  if (!nest.is<Scatter>() || !obstacle_to_sharing_work(nest).empty() || own.size() != 1 ||
      !has_fixed_range(own.front()))
    return {};
  std::vector<Expr> roots = nest.written_index();
  roots.insert(roots.end(), nest.operands.begin(), nest.operands.end());
  return largest_parts(
      roots, [&](const Expr& e) { return uses(e, axis) && free_variables(e).size() == 1; });
}

NestId precompute(Plan& plan, const LoopId& loop, const NewName& name) {
  const NestId id = loop.nest;
  const std::vector<Expr> parts = precomputable_parts(plan[id], loop.axis);
  if (parts.empty()) {
    const std::string obstacle = obstacle_to_sharing_work(plan[id]);
    fail("cannot precompute along {}: {}", plan.name_of(loop),
         obstacle.empty() ? "it is no scatter with arithmetic that depends on that axis alone"
                          : obstacle);
  }
  const std::vector<Expr> loads =
      tabulate(plan, id, new_stage_name(plan, name, plan[id].name + "_updates"),
               axes_used(plan[id], {loop.axis}), parts);
  plan[id].transform(PartReplacer(parts, loads));
  plan.redefined(id);
  return plan.producer(buffer_of(loads.front())).value();
}

namespace {

const Definition<precompute> precompute_directive({
    .name = "precompute",
    .parameters = {"loop"},
    .new_names = {"name"},
    .example = "precompute H.e [as H_updates]",
    .summary = "Moves a scatter's arithmetic that depends on `loop` alone to `stage_updates`.",
});

}  // namespace
}  // namespace texc::schedule
