#include "frontend/onnx/load/body.h"

#include <algorithm>
#include <unordered_set>

#include "ir/graph.h"
#include "ir/post_order.h"
#include "ir/simplify.h"
#include "ops/apply.h"
#include "texc/recurrence.h"

namespace texc::onnx_io {

using namespace ir;

namespace {

/// Whether a carried value has the same shape after a step. If that depends on the sizes, a loop of
/// a fixed number of steps counts as changing it, and is written out. Any other is checked in each
/// call.
bool keeps_shape(const Tensor& first, const Tensor& next, const Expr& steps) {
  if (next.rank() != first.rank()) return false;
  for (int d = 0; d < first.rank(); ++d) {
    const Expr& before = first.shape()[d];
    const Expr& after = next.shape()[d];
    if (provably_equal(before, after)) continue;
    if (is_const(steps) || is_const(simplify(after == before))) return false;
    require(steps == 0 || after == before,
            "a loop changes an extent from {} to {}, so its number of steps must be fixed when the "
            "model is loaded",
            {before, after});
  }
  return true;
}

}  // namespace

Body::Body(const std::function<Tensors()>& make)
    : call_(std::make_shared<const OperatorCall>(OperatorCall{.outer = OperatorScope::current()})) {
  const OperatorScope scope(call_);
  results_ = make();
  const auto producers = [&](const Tensor& tensor) {
    const Stage& stage = *tensor.stage();
    if (!ops::is_made_by(stage, call_)) return Tensors();
    Tensors all = stage.inputs();
    for (const Expr& size : computed_sizes_in(stage)) all.emplace_back(size->variable().source, 0);
    return all;
  };
  for (const Tensor& tensor :
       post_order(results_, producers, [](const Tensor& x) { return x.stage().get(); })) {
    if (ops::is_made_by(*tensor.stage(), call_)) stages_.push_back(tensor.stage());
  }
}

bool Body::takes_size_from(const Tensors& inputs) const {
  std::unordered_set<const Stage*> varying;
  for (const Tensor& input : inputs) varying.insert(input.stage().get());
  for (const StagePtr& stage : stages_) {
    for (const Expr& size : computed_sizes_in(*stage)) {
      if (varying.contains(size->variable().source.get())) return true;
    }
    const auto varies = [&](const Tensor& input) { return varying.contains(input.stage().get()); };
    if (std::ranges::any_of(stage->inputs(), varies)) varying.insert(stage.get());
  }
  return false;
}

Lifter Body::lifter(const Expr& steps) const {
  // The stages' own calls were made with other inputs. Only what those require still holds.
  OperatorCall lifted{.outer = OperatorScope::current()};
  std::unordered_set<const OperatorCall*> met{call_->outer.get()};
  for (const StagePtr& stage : stages_) {
    for (const OperatorCall* call = stage->call.get(); met.insert(call).second;
         call = call->outer.get()) {
      for (Requirement& requirement : call->requirements) {
        requirement.condition = simplify(steps == 0 || requirement.condition);
        lifted.requirements.push_back(requirement);
      }
    }
  }
  return {steps, std::make_shared<const OperatorCall>(std::move(lifted))};
}

void Body::lift(Lifter& lifter, bool all) const {
  std::unordered_set<const Stage*> constants;
  const auto is_constant = [&](const Tensor& x) {
    return x.stage()->kind == StageKind::Constant || constants.contains(x.stage().get());
  };
  lifter.lift(stages_, [&](const Stage& stage) {
    if (stage.kind == StageKind::State) return true;
    if (!all || stage.kind == StageKind::Placeholder) return false;
    if (!std::ranges::all_of(stage.inputs(), is_constant)) return true;
    constants.insert(&stage);
    return false;
  });
}

std::optional<Iteration> iterate(const OnnxNode& node, const Expr& steps, const Tensors& initial,
                                 const Step& step) {
  const Tensor number = placeholder({}, Int64, node.name() + "_step");
  Tensors carried;
  for (const Tensor& first : initial)
    carried.push_back(placeholder(first.shape(), first.dtype(), first.name()));
  const Body body([&] { return step(number, carried); });
  if (body.results().size() < initial.size())
    fail("its body gives {}, but carries {}", counted(body.results().size(), "value", "values"),
         initial.size());
  Tensors inputs = carried;
  inputs.push_back(number);
  if (body.takes_size_from(inputs)) return std::nullopt;
  for (std::size_t i = 0; i < initial.size(); ++i) {
    const Tensor& next = body.results()[i];
    if (next.dtype() != initial[i].dtype())
      fail("\"{}\" starts as {}, but becomes {}", initial[i].name(), to_string(initial[i].dtype()),
           to_string(next.dtype()));
    if (!keeps_shape(initial[i], next, steps)) return std::nullopt;
  }

  Lifter lifter = body.lifter(steps);
  const auto after = [&](const Tensor& all, std::size_t i, const Expr& count, const Indices& at) {
    return select(count > 0, all(ops::joined({count - 1}, at)), initial[i](at));
  };
  lifter.bind_number(number);
  Tensors states;
  for (std::size_t i = 0; i < initial.size(); ++i) {
    const Tensor& all = states.emplace_back(
        state(ops::joined({steps}, initial[i].shape()), initial[i].dtype(), node.name(i)));
    lifter.bind(carried[i],
                ops::tabulate(all.shape(), node.name(i) + "_before", [&](const Indices& at) {
                  return after(all, i, at[0], ops::part_of(at, 1));
                }));
  }
  body.lift(lifter, false);

  Tensors all;
  for (const Tensor& result : body.results()) all.push_back(lifter.all_steps(result));
  std::vector<StateDefinition> definitions;
  // Each state has a stage of its own, though two may carry the same tensor.
  for (std::size_t i = 0; i < states.size(); ++i) {
    all[i] = ops::tabulate(states[i].shape(), states[i].name(),
                           [&](const Indices& at) { return all[i](at); });
    definitions.push_back(define_state(states[i], all[i]));
  }
  Iteration iteration;
  for (std::size_t i = 0; i < all.size(); ++i) {
    const Tensor defined = with_states(all[i], definitions);
    if (i >= initial.size()) {
      iteration.stacked.push_back(defined);
      continue;
    }
    iteration.last.push_back(
        ops::tabulate(initial[i].shape(), node.name(i),
                      [&](const Indices& at) { return after(defined, i, steps, at); }));
  }
  return iteration;
}

Tensor slice_at(const OnnxNode& node, const Tensor& x, int d, const Expr& position) {
  return ops::tabulate(ops::without(x.shape(), d), node.name(),
                       [&](const Indices& at) { return x(ops::inserted(at, d, position)); });
}

}  // namespace texc::onnx_io
