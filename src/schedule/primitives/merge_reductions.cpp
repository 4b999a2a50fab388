// Two reductions over the same ranges become one with two accumulators, which reads its data once:
//
//     S[i] = sum(X[i, k], axis=k)
//     M[i] = max(X[i, k], axis=k)
//
// becomes `(S, M)[i] = sum_max((X[i, k], X[i, k]), axis=k)`. If only the epilogue of the first
// reads the second, that is not stored at all.

#include <algorithm>

#include "base/diagnostics.h"
#include "ir/walk.h"
#include "schedule/axis_ranges.h"
#include "schedule/primitives/define.h"
#include "schedule/primitives/new_nests.h"
#include "schedule/primitives/primitives.h"

namespace texc::schedule {

using namespace ir;

namespace {

template <typename T>
void extend(std::vector<T>& list, const std::vector<T>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

/// One combiner whose results are those of `a` and then those of `b`.
std::shared_ptr<const Combiner> side_by_side(const Combiner& a, const Combiner& b) {
  Combiner both = a;
  both.name = a.name + "_" + b.name;
  both.kind = ReducerKind::Custom;
  both.commutative = a.commutative && b.commutative;
  if (a.is_associative()) both.counterexample = b.counterexample;
  for (const Expr& operand : b.earlier) {
    both.earlier.push_back(make_variable("a", Variable::Kind::Value, operand->type));
    both.later.push_back(make_variable("b", Variable::Kind::Value, operand->type));
  }
  const auto added = std::ssize(b.earlier);
  extend(both.results, b({both.earlier.end() - added, both.earlier.end()},
                         {both.later.end() - added, both.later.end()}));
  extend(both.identity, b.identity);
  return std::make_shared<const Combiner>(std::move(both));
}

}  // namespace

Substitution matching_axes(const Nest& first, const Nest& second) {
  Substitution renamed = ir::bind(second.axis_variables(), first.axis_variables());
  for (std::size_t i = 0; i < first.reduce_axes.size(); ++i)
    renamed[second.reduce_axes[i]] = first.reduce_axes[i];
  return renamed;
}

bool have_same_loops(const Nest& first, const Nest& second) {
  if (first.axes.size() != second.axes.size() ||
      first.reduce_axes.size() != second.reduce_axes.size())
    return false;
  Substituter rename(matching_axes(first, second));
  const auto same_range = [&](const Axis& x, const Axis& y) {
    return x.lo().same_as(rename(y.lo())) && x.hi().same_as(rename(y.hi()));
  };
  return std::ranges::equal(first.axes, second.axes, same_range) &&
         std::ranges::equal(first.reduce_axes, second.reduce_axes, same_range) &&
         first.where.same_as(rename(second.where)) && first.condition.same_as(second.condition);
}

bool is_only_in_epilogue(const Plan& plan, NestId first, NestId second) {
  const Nest& nest = plan[first];
  const std::vector<Expr> in_loop = collect({nest.where}, Op::Load);
  const auto suits = [&](const Expr& load) {
    return !plan[second].writes(buffer_of(load)) ||
           (same(load->operands, nest.axis_variables()) && position(in_loop, load) < 0 &&
            position(collect(nest.operands, Op::Load), load) < 0);
  };
  return plan.readers(second) == std::vector{first} && !plan[second].is_output() &&
         std::ranges::all_of(nest.reduce_axes, has_fixed_range) &&
         std::ranges::all_of(plan.loads(first), suits);
}

std::string obstacle_to_merging(const Plan& plan, NestId first, NestId second) {
  if (first == second || !plan[first].reduces() || !plan[second].reduces())
    return "they must be two reductions";
  if (!have_same_loops(plan[first], plan[second])) return "their axes or conditions differ";
  if (plan[first].phase != plan[second].phase) return "a size is computed between them";
  if (plan[first].is_in_step || plan[second].is_in_step) {
    const auto around = recurrences_around(plan);
    if (!around.contains(first) || !around.contains(second) ||
        around.at(first) != around.at(second) || keeper_of(plan, first) || keeper_of(plan, second))
      return "they must be in the same step of a recurrence, and that may keep neither";
  }
  if (is_only_in_epilogue(plan, first, second)) return "";
  if (depends_on(plan, second, first) || depends_on(plan, first, second))
    return "one needs the other";
  return "";
}

void merge_reductions(Plan& plan, NestId first, NestId second) {
  std::string obstacle = obstacle_to_merging(plan, first, second);
  for (const NestId id : {first, second}) {
    if (!plan[id].relations.empty() || plan[id].level || !plan[id].storage.layout.empty()) {
      obstacle = plan[id].name + " is already scheduled";
    }
  }
  if (!obstacle.empty())
    fail("cannot merge {} and {}: {}", plan[first].name, plan[second].name, obstacle);

  Nest& into = plan[first];
  const Nest other = plan[second];
  Substituter rename(matching_axes(into, other));
  into.combiner = side_by_side(*into.combiner, *other.combiner);
  if (is_only_in_epilogue(plan, first, second)) {
    Rewriter replace([&](const Expr& e) {
      const std::optional<std::size_t> which = other.result_read_by(e);
      return which ? make(Op::Opaque, e->type, {rename(other.values[*which])}) : e;
    });
    for (Expr& value : into.values) value = replace(value);
  } else {
    extend(into.results, other.results);
    extend(into.values, rename(other.values));
  }
  extend(into.operands, rename(other.operands));
  extend(into.accumulators, other.accumulators);

  into.reset_loops();
  plan.remove(second);
  plan.redefined(first);
  plan.restore_order();
}

namespace {

const Definition<merge_reductions> merge_directive({
    .name = "merge",
    .parameters = {"stage", "sibling"},
    .example = "merge mean mean_square",
    .summary =
        "Makes `stage` also compute `sibling`, a reduction over the same ranges, in one pass.",
});

}  // namespace
}  // namespace texc::schedule
