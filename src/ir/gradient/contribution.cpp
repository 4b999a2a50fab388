#include "ir/gradient/contribution.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "ir/gradient/gather_form.h"
#include "ir/interval.h"

namespace texc::ir {
namespace {

/// A stage that only copies another is that stage.
Tensor stage_for(const Domain& axes, const Expr& value, const Shape& shape, std::string name) {
  const bool copies = value->op == Op::Read && same(value->operands, variables_of(axes)) &&
                      same(tensor_of(value).shape(), shape);
  return copies ? tensor_of(value) : compute(axes, value, std::move(name));
}

Tensor scatter_of(const Contribution& contribution, const Tensor& start, std::string name) {
  const auto& [domain, index, adjoint, support, facts] = contribution;
  return scatter(start, index, cast(adjoint.value, start.dtype()),
                 domain.empty() ? Domain{axis(1, "once")} : domain, sum, std::move(name),
                 adjoint.guard);
}

/// The same over fixed ranges, with a condition in place of each bound that follows other axes.
Contribution over_box(Contribution contribution) {
  Simplifier simplifier;
  Domain outer;
  std::vector<Expr> conditions;
  for (Axis& axis : contribution.domain) {
    outer.push_back(axis);
    const Interval range = interval_of(axis, outer, simplifier);
    if (is_rectangular(axis) || axis.lo()->reads_memory || axis.hi()->reads_memory ||
        !range.bounded())
      continue;
    conditions.insert(conditions.end(), {axis.lo() <= axis, axis < axis.hi()});
    axis = Axis(axis, simplifier(range.lowest), simplifier(range.highest + 1));
  }
  conditions.push_back(contribution.adjoint.guard);
  contribution.adjoint.guard = conjunction(conditions);
  contribution.facts.clear();
  return contribution;
}

/// The conditions with which the supports of all `contributions` begin.
Support common_support(const std::vector<Contribution>& contributions, const Domain& axes) {
  std::optional<Support> common;
  for (const Contribution& contribution : contributions) {
    Support known = contribution.support;
    for (const Expr& part : conjuncts(contribution.adjoint.guard)) known.push_back(part);
    Support own =
        support_at(known, contribution.domain, contribution.index, axes, contribution.facts);
    if (common) own.erase(std::ranges::mismatch(own, *common, ExprEqual()).in1, own.end());
    if (own.empty()) return {};
    common = std::move(own);
  }
  return common.value_or(Support());
}

}  // namespace

Contribution whole(const TensorAdjoint& adjoint) {
  const Domain axes = axes_of(adjoint.tensor.shape());
  Adjoint element = adjoint(variables_of(axes));
  element.value = cast(element.value, accumulator_type(element.value.dtype()));
  return {axes, variables_of(axes), element};
}

TensorAdjoint accumulate(const Tensor& of, const std::vector<Contribution>& contributions,
                         const std::string& name, bool is_in_recurrence) {
  const DType dtype = accumulator_type(of.dtype());
  const Domain axes = axes_of(of.shape());

  bool masked = false;
  std::vector<const Contribution*> scattered;
  Expr total;
  for (const Contribution& contribution : contributions) {
    std::optional<Gathered> gathered = gather_form(contribution, axes, name);
    // A step cannot scatter to many other steps, but each of those can gather from it.
    if (!gathered && is_in_recurrence) gathered = gather_form(over_box(contribution), axes, name);
    masked = masked || contribution.adjoint.masked || !gathered || gathered->has_gaps;
    if (!gathered && !is_in_recurrence) {
      scattered.push_back(&contribution);
      continue;
    }
    // A reduction is scheduled best in a stage of its own.
    Expr term = gathered
                    ? cast(gathered->value, dtype)
                    : scatter_of(contribution, compute(axes, constant(0, dtype), name + "_start"),
                                 name + "_part")(variables_of(axes));
    if (term->reduces && total.defined() && total->reduces) {
      term = stored(term, axes, true, name + "_part");
    }
    total = total.defined() ? total + term : term;
  }

  Tensor result = stage_for(axes, total.defined() ? total : constant(0, dtype), of.shape(),
                            scattered.empty() ? name : name + "_start");
  for (const Contribution* each : scattered)
    result = scatter_of(*each, result, each == scattered.back() ? name : name + "_part");
  return {result, masked, masked ? common_support(contributions, axes) : Support(),
          variables_of(axes)};
}

}  // namespace texc::ir
