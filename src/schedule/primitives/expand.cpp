// A reduction of a few steps becomes plain arithmetic, which can then be inlined anywhere:
//
//     R[i] = sum(D[i, c] ** 2, axis=c: 0..3)
//
// becomes `R[i] = D[i, 0] ** 2 + D[i, 1] ** 2 + D[i, 2] ** 2`.

#include <algorithm>
#include <span>

#include "base/diagnostics.h"
#include "ir/presence.h"
#include "ir/simplify.h"
#include "ir/walk.h"
#include "schedule/axis_ranges.h"
#include "schedule/cost.h"
#include "schedule/guarded.h"
#include "schedule/multiply_add.h"
#include "schedule/primitives/define.h"
#include "schedule/primitives/new_nests.h"
#include "schedule/primitives/primitives.h"

namespace texc::schedule {

using namespace ir;

namespace {

/// More would gain nothing over a loop, and would be slow to compile.
constexpr int most_steps = 32;
/// A longer sum of floats is added up in runs, which do not wait for each other.
constexpr int longest_chain = 16;
constexpr int run_length = 8;
constexpr int most_instructions = 512;
constexpr int most_nested_choices = 4;

/// Arithmetic on a guarded read is done within each choice that needs it. If several results have
/// such choices, each step multiplies the code of those before it.
bool chooses_lazily(const Nest& nest) {
  const auto computes = [](const Expr& choice) {
    return !choice->operands[1]->operands.empty() || !choice->operands[2]->operands.empty();
  };
  const auto needs_guard = [](const Expr& e) { return e->needs_guard; };
  return (!is_const(nest.where, 1) || std::ranges::any_of(nest.operands, needs_guard)) &&
         std::ranges::count_if(collect(nest.combiner->results, Op::Select), computes) > 1;
}

/// Lists the operands for each step of the reduce axes from number `level` on.
void list_steps(const Nest& nest, std::size_t level, Substitution& step,
                std::vector<std::vector<Expr>>& steps) {
  if (level < nest.reduce_axes.size()) {
    const Axis& axis = nest.reduce_axes[level];
    for (std::int64_t value = axis.lo()->value; value < axis.hi()->value; ++value) {
      step[axis] = make_index(value);
      list_steps(nest, level + 1, step, steps);
    }
    return;
  }
  Substituter at_step(step);
  const Expr is_included = simplify(at_step(nest.where));
  std::vector<Expr> operands = at_step(nest.operands);
  for (std::size_t i = 0; i < operands.size(); ++i) {
    Expr& value = operands[i];
    if (!is_const(is_included, 1))
      value = select(is_included, under_guard(value), nest.combiner->identity[i]);
    value = simplify(value);
    // An index that is combined becomes data, which may wrap.
    if (value->is_index) value = make(Op::Opaque, Int64, {value});
  }
  steps.push_back(std::move(operands));
}

std::vector<Expr> combined(const Combiner& combiner, std::span<const std::vector<Expr>> steps) {
  std::vector<Expr> accumulators = combiner.identity;
  for (const std::vector<Expr>& operands : steps)
    accumulators = accumulate(combiner, accumulators, operands);
  return accumulators;
}

std::vector<Expr> accumulated(const Combiner& combiner, std::span<const std::vector<Expr>> steps) {
  if (steps.size() <= longest_chain || combiner.kind != ReducerKind::Sum ||
      !is_float_sum(combiner, 0))
    return combined(combiner, steps);
  std::vector<Expr> accumulators = combined(combiner, steps.first(run_length));
  for (std::size_t first = run_length; first < steps.size(); first += run_length) {
    const std::size_t count = std::min<std::size_t>(run_length, steps.size() - first);
    accumulators = combiner(accumulators, combined(combiner, steps.subspan(first, count)));
  }
  return accumulators;
}

}  // namespace

std::string obstacle_to_expanding(const Nest& nest) {
  if (!nest.reduces()) return "it is no reduction";
  if (!is_const(nest.where, 1) &&
      (lacks_identity(*nest.combiner) || !nest.combiner->is_associative()))
    return "it has a condition, and its reducer has no neutral identity";
  double steps = 1;
  for (const Axis& axis : nest.reduce_axes) {
    const double extent =
        range_of(axis) == Range::Constant
            ? static_cast<double>(axis.hi()->value) - static_cast<double>(axis.lo()->value)
            : 0;
    if (extent < 1) return "its ranges must be constant, and not empty";
    steps *= extent;
  }
  if (steps > most_steps) return fmt::format("it has more than {} steps", most_steps);
  if (steps > most_nested_choices && chooses_lazily(nest))
    return fmt::format("its reducer would nest more than {} guarded choices", most_nested_choices);
  if (steps * instruction_count(nest.expressions()) > most_instructions)
    return fmt::format("it would take more than {} instructions", most_instructions);
  return obstacle_to_rewriting(nest);
}

void expand(Plan& plan, NestId id) {
  if (const std::string obstacle = obstacle_to_expanding(plan[id]); !obstacle.empty())
    fail("cannot expand {}: {}", plan[id].name, obstacle);
  Substitution step;
  std::vector<std::vector<Expr>> steps;
  list_steps(plan[id], 0, step, steps);
  std::vector<Expr> accumulators = accumulated(*plan[id].combiner, steps);
  for (Expr& value : accumulators) value = make(Op::Opaque, value->type, {value});
  replace_reduction(plan, id, accumulators);
}

namespace {

const Definition<expand> expand_directive({
    .name = "expand",
    .parameters = {"stage"},
    .example = "expand R",
    .summary = "Writes out a reduction of a few steps as plain arithmetic, which can be inlined.",
});

}  // namespace
}  // namespace texc::schedule
