#include "ir/definitions.h"

#include <algorithm>
#include <unordered_set>

#include "base/diagnostics.h"
#include "ir/graph.h"
#include "ir/post_order.h"
#include "ir/print_expr.h"
#include "ir/simplify.h"

namespace texc::ir {
namespace {

std::string type_of(const Tensor& tensor) {
  return fmt::format("{}[{}]", texc::to_string(tensor.dtype()), ExprPrinter()(tensor.shape()));
}

}  // namespace

StateDefinition define_state(const Tensor& state, const Tensor& definition) {
  if (state.stage()->kind != StageKind::State) fail("{} is not a state", state.name());
  if (state.dtype() != definition.dtype() ||
      !std::ranges::equal(state.shape(), definition.shape(), provably_equal)) {
    fail("the state {} is {}, but its definition is {}", state.name(), type_of(state),
         type_of(definition));
  }
  const Stage& stage = *definition.stage();
  const bool is_computed = stage.kind != StageKind::Placeholder &&
                           stage.kind != StageKind::Constant && stage.kind != StageKind::State &&
                           !stage.is_alias();
  return {state, is_computed ? definition : copy_of(definition, state.name())};
}

Tensor with_states(const Tensor& tensor, const std::vector<StateDefinition>& states) {
  if (states.empty()) return tensor;
  Stage stage;
  stage.kind = StageKind::Recurrence;
  stage.outputs = {{tensor.name(), tensor.dtype()}};
  stage.shape = tensor.shape();
  stage.operands = {tensor};
  for (const auto& [state, definition] : states)
    stage.operands.insert(stage.operands.end(), {state, definition});
  return define(std::move(stage)).front();
}

std::vector<StateDefinition> states_behind(const std::vector<Tensor>& roots,
                                           const std::vector<StateDefinition>& states) {
  if (states.empty()) return {};
  std::unordered_map<const Stage*, const StateDefinition*> by_state;
  for (const StateDefinition& each : states) by_state.emplace(each.state.stage().get(), &each);

  std::vector<StateDefinition> needed;
  const auto producers = [&](const Tensor& tensor) {
    const Stage& stage = *tensor.stage();
    std::vector<Tensor> found = stage.inputs();
    for (const Expr& size : computed_sizes_in(stage))
      found.emplace_back(size->variable().source, 0);
    if (const auto known = by_state.find(&stage); known != by_state.end())
      found.push_back(needed.emplace_back(*known->second).definition);
    return found;
  };
  post_order(roots, producers, [](const Tensor& tensor) { return tensor.stage().get(); });
  return needed;
}

std::vector<StateDefinition> states_of(const Stage& stage) {
  std::vector<StateDefinition> states;
  for (std::size_t i = 1; stage.kind == StageKind::Recurrence && i < stage.operands.size(); i += 2)
    states.push_back({stage.operands[i], stage.operands[i + 1]});
  return states;
}

Definitions::Definitions(const std::vector<StagePtr>& stages) {
  for (const StagePtr& stage : stages) {
    for (StateDefinition& each : states_of(*stage)) {
      const auto [known, is_new] = positions_.try_emplace(each.state.stage().get(), states_.size());
      if (is_new) {
        states_.push_back(std::move(each));
      } else if (!states_[known->second].definition.same_as(each.definition)) {
        throw Error(fmt::format("the state {} has two definitions", each.state.name()),
                    "make a new state for each recurrence", stage->location);
      }
    }
  }
}

void Definitions::expect_all(const std::vector<StagePtr>& stages) const {
  for (const StagePtr& stage : stages) {
    if (stage->kind != StageKind::State || positions_.contains(stage.get())) continue;
    throw Error(fmt::format("the state {} is read, but nothing defines it", stage->name()),
                "the program must use a tensor that its recurrence returns", stage->location);
  }
}

Tensor Definitions::operator()(Tensor tensor) const {
  while (tensor.stage()->is_alias()) tensor = Tensor(tensor.stage()->operands.front());
  if (tensor.stage()->kind != StageKind::State) return tensor;
  return states_[positions_.at(tensor.stage().get())].definition;
}

}  // namespace texc::ir
