#include "ops/library.h"
#include "ops/shapes.h"
#include "ops/types.h"

namespace texc::ops {
namespace {

enum class LossReduction : std::uint8_t { None, Sum, Mean };

Tensor negative_log_likelihood(const Call& call, const Tensor& log_probs) {
  const Tensor& target = call.input(1);
  expect_float(log_probs);
  expect_integers(target);
  expect_rank_at_least(log_probs, 2);
  expect_rank(target, log_probs.rank() - 1);
  for (int d = 0; d < target.rank(); ++d)
    require_same_extent(call, log_probs, d == 0 ? 0 : d + 1, target, d);
  const bool is_weighted = call.inputs().size() > 2;
  if (is_weighted) {
    expect_rank(call.input(2), 1);
    require_same_extent(call, log_probs, 1, call.input(2), 0);
  }
  const DType dtype = call.input(0).dtype();
  const std::vector<Axis> axes = axes_of(target.shape());
  const Indices at = indices_of(axes);
  const Expr label = cast(target(at), Int64);
  const Expr is_counted =
      call.has("ignore_index") ? label != call.integer("ignore_index") : Expr(true);
  const Expr weight =
      is_weighted ? widened(call.input(2)(label), dtype) : widened(constant(1, dtype));
  const Expr loss =
      select(is_counted, -widened(log_probs(joined({at[0], label}, part_of(at, 1)))) * weight, 0);

  const auto reduction =
      choice_as<LossReduction>("reduction", call.text("reduction"), {"none", "sum", "mean"});
  if (reduction == LossReduction::None) return compute(axes, cast(loss, dtype), call.name());
  const Expr total = sum(loss, axes);
  const Expr reduced =
      reduction == LossReduction::Sum ? total : total / sum(select(is_counted, weight, 0), axes);
  return filled({}, cast(reduced, dtype), call.name());
}

Tensors nll_loss(const Call& call) { return {negative_log_likelihood(call, call.input(0))}; }

Tensors cross_entropy(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor wide = tabulate(x.shape(), call.name("wide"), wide_elements(x));
  return {negative_log_likelihood(
      call, apply_operator("log_softmax", {wide}, {{"axis", 1}}, {call.name("log_shares")})[0])};
}

}  // namespace

std::vector<Operator> loss_operators() {
  const std::vector<std::string> inputs{"x", "target", "weight?"};
  const std::vector<Operator::Parameter> attributes{{"reduction", Kind::Text, "mean"},
                                                    {"ignore_index", Kind::Integer, none()}};
  return {
      {"nll_loss",
       R"(Minus x[n, target, ...], weighted by class; reduction may be "sum" or "none".)", inputs,
       attributes, nll_loss},
      {"cross_entropy", "nll_loss of the log_softmax of x along dimension 1.", inputs, attributes,
       cross_entropy},
  };
}

}  // namespace texc::ops
