#include "runtime/outputs.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "runtime/overlap.h"

namespace texc::runtime {

Outputs::Outputs(const Signature& signature, const Binding& binding, Views given)
    : signature_(signature), binding_(binding), arguments_(given), is_placed_(given.size()) {}

Outputs::Outputs(const Signature& signature, const Binding& binding, Views inputs,
                 Allocate allocate)
    : signature_(signature),
      binding_(binding),
      arguments_(inputs),
      allocate_(std::move(allocate)),
      arrays_(signature.outputs.size()),
      is_placed_(arrays_.size()) {
  for (const auto& [output, input] : signature.updates) {
    const View& view = inputs[input];
    const std::string& name = signature.inputs[input].name;
    if (view.read_only()) fail("the input {} is updated in place, but is read-only", name);
    if (!view.dense() && overlaps_itself(view))
      fail("the input {} is updated in place, but has several elements at one address", name);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (&inputs[i] != &view && overlap(view, inputs[i]))
        fail("the input {} is updated in place, but overlaps {}", name, signature.inputs[i].name);
    }
  }
}

const View* Outputs::input_updated_by(std::size_t output) const {
  const auto found =
      std::ranges::find(signature_.updates, static_cast<int>(output), &std::pair<int, int>::first);
  return found != signature_.updates.end() ? &arguments_[found->second] : nullptr;
}

Array Outputs::make(std::size_t output, List<std::int64_t> shape) const {
  if (const View* input = input_updated_by(output); input != nullptr && input->dense())
    return {*input, nullptr};
  try {
    return allocate_(signature_.outputs[output].dtype, shape);
  } catch (const Error& error) {
    fail("cannot make the output {}: {}", signature_.outputs[output].name, error.message());
  }
}

void Outputs::place(const std::function<void(std::size_t, const View&)>& placed) {
  for (std::size_t i = 0; i < is_placed_.size(); ++i) {
    if (is_placed_[i] || !binding_.is_known(signature_.outputs[i])) continue;
    is_placed_[i] = true;
    const std::vector<std::int64_t> shape = binding_.shape_of(signature_.outputs[i]);
    if (allocate_) {
      placed(i, arrays_[i].emplace(make(i, shape)));
    } else {
      const View& room = arguments_[i];
      placed(i, {room.data(), room.dtype(), shape, room.strides(), room.device()});
    }
  }
}

std::vector<View> Outputs::place_all() {
  std::vector<View> views;
  views.reserve(is_placed_.size());
  place([&](std::size_t, const View& view) { views.push_back(view); });
  if (views.size() < is_placed_.size())
    fail("the shape of an output is not known before the program has computed it");
  return views;
}

std::vector<Array> Outputs::finish(const Copy& copy) && {
  std::vector<Array> results;
  results.reserve(arrays_.size());
  for (std::size_t i = 0; i < arrays_.size(); ++i) {
    results.push_back(std::move(arrays_[i]).value());
    if (const View* input = input_updated_by(i); input != nullptr && !input->dense())
      copy(results.back(), *input);
  }
  return results;
}

}  // namespace texc::runtime
