#include "ir/gradient/tape.h"

#include <algorithm>
#include <unordered_set>

namespace texc::ir {
namespace {

/// The outermost call with a gradient that has `tensor` among its results, or else its stage.
TapeEntry entry_for(const Tensor& tensor) {
  const auto is_it = [&](const OperatorCall::Result& result) {
    return result.stage.lock() == tensor.stage() && result.output == tensor.output();
  };
  TapeEntry entry{tensor.stage(), nullptr};
  for (OperatorCallPtr call = tensor.stage()->call; call != nullptr; call = call->outer) {
    if (call->op != nullptr && call->op->gradient && std::ranges::any_of(call->results, is_it)) {
      entry = {nullptr, call};
    }
  }
  return entry;
}

}  // namespace

std::vector<TapeEntry> tape_of(const std::vector<Tensor>& outputs) {
  struct Task {
    TapeEntry entry;
    bool inputs_done;
  };
  std::vector<Task> tasks;
  const auto push = [&](const std::vector<Tensor>& tensors) {
    for (std::size_t i = tensors.size(); i-- > 0;) tasks.push_back({entry_for(tensors[i]), false});
  };

  std::vector<TapeEntry> tape;
  std::unordered_set<const void*> seen;
  push(outputs);
  while (!tasks.empty()) {
    Task task = std::move(tasks.back());
    tasks.pop_back();
    TapeEntry& entry = task.entry;
    const void* identity =
        entry.call ? static_cast<const void*>(entry.call.get()) : entry.stage.get();
    if (task.inputs_done) {
      tape.push_back(entry);
    } else if (seen.insert(identity).second) {
      entry.inputs = entry.call ? entry.call->inputs : entry.stage->inputs();
      tasks.push_back({entry, true});
      push(entry.inputs);
    }
  }
  return tape;
}

std::vector<Tensor> results_of(const OperatorCallPtr& call) {
  std::vector<Tensor> results;
  std::vector<Tensor> again;
  for (const OperatorCall::Result& result : call->results) {
    const StagePtr stage = result.stage.lock();
    if (stage == nullptr && again.empty()) again = call->op->define(Call(call));
    results.push_back(stage != nullptr ? Tensor(stage, result.output) : again.at(results.size()));
  }
  return results;
}

}  // namespace texc::ir
