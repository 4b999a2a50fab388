// A symmetric result is computed once:
//
//     Z[i, j] = sum(X[i, k] * X[j, k], axis=k)
//
// becomes `Z[i, j] = select(j <= i, Z_half[i, j], Z_half[j, i])`. Only the lower triangle of Z_half
// is then in demand (schedule/demand.h).

#include <algorithm>

#include "base/diagnostics.h"
#include "ir/math_function.h"
#include "ir/walk.h"
#include "schedule/axis_ranges.h"
#include "schedule/primitives/define.h"
#include "schedule/primitives/new_nests.h"
#include "schedule/primitives/primitives.h"

namespace texc::schedule {

using namespace ir;

namespace {

/// Comparing takes time that is exponential in the depth.
constexpr int deepest_operand = 12;

/// 1 if `a` and `b` are always equal, -1 if each is minus the other, and 0 if neither is known.
int relative_sign(const Expr& a, const Expr& b) {
  if (a.same_as(b)) return 1;
  if (a->op != b->op || a->type != b->type || a->value != b->value || a->payload != b->payload ||
      a->operands.empty() || a->depth > deepest_operand)
    return 0;
  const auto operands = [&](std::size_t i, std::size_t j) {
    return relative_sign(a->operands[i], b->operands[j]);
  };
  const bool is_square = a->op == Op::Math && math_function(a) == MathFunction::Pow &&
                         a->operands[1].same_as(make_float(a->type, 2)) && operands(1, 1) == 1;
  if (is_square || (a->op == Op::Abs && is_float(a.dtype()))) return std::abs(operands(0, 0));
  if (a->op == Op::Mul) {
    const int straight = operands(0, 0) * operands(1, 1);
    return straight != 0 ? straight : operands(0, 1) * operands(1, 0);
  }
  if ((a->op == Op::Add || a->op == Op::Sub) && operands(0, 1) == 1 && operands(1, 0) == 1)
    return a->op == Op::Add ? 1 : -1;
  return std::ranges::equal(a->operands, b->operands,
                            [](const Expr& x, const Expr& y) { return relative_sign(x, y) == 1; })
             ? 1
             : 0;
}

}  // namespace

std::string obstacle_to_mirroring(const Nest& nest, const Expr& row, const Expr& column) {
  const int a = position(nest.axis_variables(), row);
  const int b = position(nest.axis_variables(), column);
  if (!nest.reduces() || a < 0 || b < 0 || a == b) return "those are not two axes of its result";
  if (!have_same_range(nest.axes[a], nest.axes[b])) return "their ranges differ";
  Nest sum = nest;
  sum.values.clear();
  Substituter swapped({{row, column}, {column, row}});
  const auto is_symmetric = [&](const Expr& e) { return relative_sign(e, swapped(e)) == 1; };
  if (!std::ranges::all_of(sum.expressions(), is_symmetric))
    return "it is not the same when they change places";
  return obstacle_to_sharing_work(nest);
}

NestId mirror(Plan& plan, const LoopId& row, const LoopId& column, const NewName& name) {
  const NestId id = row.nest;
  if (const std::string obstacle = obstacle_to_mirroring(plan[id], row.axis, column.axis);
      !obstacle.empty())
    fail("cannot mirror {} and {}: {}", plan.name_of(row), plan.name_of(column), obstacle);
  Nest half = plan[id];
  half.values = half.accumulators;
  const NestId made =
      add_producer(plan, id, new_stage_name(plan, name, half.name + "_half"), Nest(half));
  std::vector<Expr> totals;
  for (const Expr& own : loads_at(plan[made], half.axis_variables())) {
    const Expr opposite = substitute(own, {{row.axis, column.axis}, {column.axis, row.axis}});
    totals.push_back(select(column.axis <= row.axis, own, opposite));
  }
  replace_reduction(plan, id, totals);
  return made;
}

namespace {

const Definition<mirror> mirror_directive({
    .name = "mirror",
    .parameters = {"row", "column"},
    .new_names = {"name"},
    .example = "mirror Z.i Z.j [as Z_half]",
    .summary = "Computes one triangle of a symmetric reduction, in `stage_half`, for both.",
});

}  // namespace
}  // namespace texc::schedule
