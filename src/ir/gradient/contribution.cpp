#include "ir/gradient/contribution.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "ir/gradient/gather_form.h"

namespace texc::ir {
namespace {

/// A stage that only copies another is that stage.
Tensor stage_for(const Domain& axes, const Expr& value, const Shape& shape, std::string name) {
  const bool copies = value->op == Op::Read && same(value->operands, variables_of(axes)) &&
                      same(tensor_of(value).shape(), shape);
  return copies ? tensor_of(value) : compute(axes, value, std::move(name));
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
                         const std::string& name) {
  const DType dtype = accumulator_type(of.dtype());
  const Domain axes = axes_of(of.shape());

  bool masked = false;
  std::vector<const Contribution*> scattered;
  Expr total;
  for (const Contribution& contribution : contributions) {
    const std::optional<Gathered> gathered = gather_form(contribution, axes, name);
    masked = masked || contribution.adjoint.masked || !gathered || gathered->has_gaps;
    if (!gathered) {
      scattered.push_back(&contribution);
      continue;
    }
    // A reduction is scheduled best in a stage of its own.
    Expr term = cast(gathered->value, dtype);
    if (term->reduces && total.defined() && total->reduces) {
      term = stored(term, axes, true, name + "_part");
    }
    total = total.defined() ? total + term : term;
  }

  Tensor result = stage_for(axes, total.defined() ? total : constant(0, dtype), of.shape(),
                            scattered.empty() ? name : name + "_start");
  for (const Contribution* contribution : scattered) {
    const auto& [domain, index, adjoint, support, facts] = *contribution;
    result = scatter(result, index, cast(adjoint.value, dtype),
                     domain.empty() ? Domain{axis(1, "once")} : domain, sum,
                     contribution == scattered.back() ? name : name + "_part", adjoint.guard);
  }
  return {result, masked, masked ? common_support(contributions, axes) : Support(),
          variables_of(axes)};
}

}  // namespace texc::ir
