// Work that is the same in each step of a loop moves to a stage of its own:
//
//     Z[i, c] = sum(exp(S[i, j]) * V[j, c], axis=j)
//
// becomes `Z_hoisted[i, j] = exp(S[i, j])`, and a plain product.

#include <algorithm>

#include "base/diagnostics.h"
#include "ir/walk.h"
#include "schedule/axis_ranges.h"
#include "schedule/cost.h"
#include "schedule/primitives/define.h"
#include "schedule/primitives/new_nests.h"
#include "schedule/primitives/primitives.h"

namespace texc::schedule {

using namespace ir;

std::vector<Expr> hoistable_parts(const Nest& nest, const Expr& axis) {
  if (!nest.combiner || !obstacle_to_rewriting(nest).empty() ||
      !std::ranges::all_of(nest.reduce_axes, has_fixed_range))
    return {};
  std::vector<Expr> parts;
  ExprSet seen;
  const std::function<void(const Expr&, bool)> search = [&](const Expr& e, bool is_term) {
    if (e->op == Op::Load || e->is_index || !seen.insert(e).second) return;
    // A product stays beside the other terms of its sum, so that equal ones still cancel.
    const bool may_move =
        !uses(e, axis) && !e->needs_guard && e.dtype() != Bool && !(is_term && e->op == Op::Mul);
    if (!may_move) {
      for (const Expr& operand : e->operands) search(operand, e->op == Op::Add || e->op == Op::Sub);
    } else if (instruction_count({e}) > std::ssize(collect({e}, Op::Load))) {
      parts.push_back(e);
    }
  };
  for (const Expr& operand : nest.operands) search(operand, false);
  return parts;
}

void hoist(Plan& plan, const LoopId& loop) {
  const NestId id = loop.nest;
  const std::vector<Expr> parts = hoistable_parts(plan[id], loop.axis);
  if (parts.empty()) {
    const std::string obstacle = obstacle_to_rewriting(plan[id]);
    fail(
        "cannot hoist anything out of {}: {}", plan.name_of(loop),
        obstacle.empty() ? "no arithmetic in what it combines is the same in each step" : obstacle);
  }
  Substitution stored;
  for (const Expr& part : parts) {
    stored[part] =
        tabulate(plan, id, plan[id].name + "_hoisted", axes_used(plan[id], {part}), part);
  }
  const std::function<Expr(const Expr&)> replaced = [&](const Expr& e) {
    if (const auto known = stored.find(e); known != stored.end()) return known->second;
    const Expr result = map_operands(e, replaced);
    return stored[e] = result;
  };
  for (Expr& operand : plan[id].operands) operand = replaced(operand);
  plan.redefined(id);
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
