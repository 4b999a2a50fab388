#include "ir/gradient/tape.h"

#include <algorithm>

#include "ir/post_order.h"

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

std::vector<TapeEntry> entries_for(const std::vector<Tensor>& tensors) {
  std::vector<TapeEntry> entries;
  entries.reserve(tensors.size());
  for (const Tensor& tensor : tensors) entries.push_back(entry_for(tensor));
  return entries;
}

std::vector<Tensor> inputs_of(const TapeEntry& entry) {
  return entry.call ? entry.call->inputs : entry.stage->inputs();
}

const void* identity_of(const TapeEntry& entry) {
  return entry.call ? static_cast<const void*>(entry.call.get()) : entry.stage.get();
}

}  // namespace

std::vector<TapeEntry> tape_of(const std::vector<Tensor>& outputs) {
  std::vector<TapeEntry> tape = post_order(
      entries_for(outputs), [](const TapeEntry& entry) { return entries_for(inputs_of(entry)); },
      identity_of);
  for (TapeEntry& entry : tape) entry.inputs = inputs_of(entry);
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
