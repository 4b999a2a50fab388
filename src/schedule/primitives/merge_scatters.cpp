// The gradient of several gathers from one tensor is a chain of scatters, each of which starts from
// a copy of the one before:
//
//     A[x0[e]] += u[e]        B = A        B[x1[e]] += v[e]
//
// Merged, they share their memory and their loops, and whatever their indices have in common:
//
//     for e: for update in 0..2:
//       B[select(update == 0, x0[e], x1[e])] += select(update == 0, u[e], v[e])

#include <algorithm>

#include "base/diagnostics.h"
#include "ir/walk.h"
#include "schedule/primitives/define.h"
#include "schedule/primitives/new_nests.h"
#include "schedule/primitives/primitives.h"

namespace texc::schedule {

using namespace ir;

namespace {

/// The updates are unrolled, and more would take long to compile.
constexpr std::size_t most_updates = 16;

/// The scatter whose result only this one reads, as its initial values, if the two can merge.
std::optional<NestId> scatter_before(const Plan& plan, NestId id) {
  const Nest& nest = plan[id];
  if (!nest.is<Scatter>() || nest.combiner->kind != ReducerKind::Sum) return std::nullopt;
  const Nest& fill = plan[nest.fill().value()];
  const Expr& initial = fill.values.front();
  if (initial->op != Op::Load || !same(initial->operands, fill.axis_variables()))
    return std::nullopt;
  const std::optional<NestId> before = plan.producer(buffer_of(initial));
  if (!before || !plan[*before].is<Scatter>()) return std::nullopt;

  Nest other = plan[*before];
  Nest own = nest;
  other.where = own.where = true;
  if (other.combiner->kind != ReducerKind::Sum || other.is_output() ||
      plan.readers(*before) != std::vector{nest.fill().value()} ||
      !same(other.results.front()->shape, nest.results.front()->shape) ||
      !have_same_loops(own, other) || !obstacle_to_sharing_work(own).empty() ||
      !obstacle_to_sharing_work(other).empty())
    return std::nullopt;
  // A pure axis must stay an index of its own.
  const std::vector<Expr> index = Substituter(matching_axes(own, other))(other.written_index());
  const auto is_in_place = [&](const Axis& axis) {
    return position(index, axis) == position(own.written_index(), axis);
  };
  return std::ranges::all_of(own.axes, is_in_place) ? before : std::nullopt;
}

}  // namespace

std::vector<NestId> scatters_before(const Plan& plan, NestId id) {
  std::vector<NestId> chain;
  for (auto next = scatter_before(plan, id); next && chain.size() + 1 < most_updates;
       next = scatter_before(plan, *next))
    chain.push_back(*next);
  return chain;
}

void merge_scatters(Plan& plan, NestId id) {
  const std::vector<NestId> chain = scatters_before(plan, id);
  if (chain.empty()) {
    fail("cannot merge scatters into {}: it is no sum that starts from another with the same loops",
         plan[id].name);
  }
  Nest& nest = plan[id];
  const Axis update = new_axis(nest, "update", make_index(std::ssize(chain) + 1));
  for (std::size_t i = 0; i < chain.size(); ++i) {
    const Nest& other = plan[chain[i]];
    Substituter rename(matching_axes(nest, other));
    const auto merge = [&](Expr& own, const Expr& others) {
      if (!own.same_as(rename(others)))
        own =
            select(update < std::ssize(chain) - static_cast<std::int64_t>(i), rename(others), own);
    };
    std::vector<Expr>& index = std::get<Scatter>(nest.kind).index;
    for (std::size_t d = 0; d < index.size(); ++d) merge(index[d], other.written_index()[d]);
    merge(nest.operands.front(), other.operands.front());
    merge(nest.where, other.where);
  }
  nest.reduce_axes.push_back(update);
  nest.loops.push_back({update, Role::Ordered});
  plan.redefined(id);

  Nest& fill = plan[nest.fill().value()];
  const Nest& first = plan[plan[chain.back()].fill().value()];
  fill.values = Substituter(ir::bind(first.axis_variables(), fill.axis_variables()))(first.values);
  plan.redefined(nest.fill().value());
  for (const NestId other : chain) {
    plan.remove(plan[other].fill().value());
    plan.remove(other);
  }
}

namespace {

const Definition<merge_scatters> merge_scatters_directive({
    .name = "merge_scatters",
    .parameters = {"scatter"},
    .example = "merge_scatters dX",
    .summary = "Makes one scatter of a chain of sums, with a loop `update` over their updates.",
});

}  // namespace
}  // namespace texc::schedule
