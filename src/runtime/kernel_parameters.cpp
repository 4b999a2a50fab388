// What a kernel tells of its arguments.

#include "base/diagnostics.h"
#include "runtime/binding.h"
#include "runtime/executable.h"
#include "texc/kernel.h"

namespace texc {
namespace {

std::vector<Kernel::Parameter> described(
    const std::vector<runtime::Signature::Parameter>& parameters) {
  std::vector<Kernel::Parameter> result;
  for (const auto& [name, dtype, shape] : parameters) {
    result.push_back({name, dtype, {}});
    for (const auto& extent : shape) result.back().shape.push_back(extent.text);
  }
  return result;
}

}  // namespace

std::vector<Kernel::Parameter> Kernel::inputs() const {
  return described(executable_->signature.inputs);
}

std::vector<Kernel::Parameter> Kernel::outputs() const {
  std::vector<Parameter> result = described(executable_->signature.outputs);
  for (const auto& [output, input] : executable_->signature.updates) result[output].updates = input;
  return result;
}

std::vector<std::string> Kernel::size_names() const {
  std::vector<std::string> names;
  for (const auto& size : executable_->signature.sizes) names.push_back(size.name);
  return names;
}

std::vector<std::string> Kernel::computed_size_names() const {
  std::vector<std::string> names;
  for (const auto& size : executable_->signature.sizes) {
    if (size.is_computed) names.push_back(size.name);
  }
  return names;
}

Device Kernel::device() const { return executable_->signature.device; }

std::vector<std::vector<std::int64_t>> Kernel::output_shapes(List<View> inputs,
                                                             const Sizes& sizes) const {
  const auto& known = executable_->signature.sizes;
  Sizes given = sizes;
  for (const std::string& name : computed_size_names()) given.erase(name);
  runtime::Binding binding(executable_->signature, inputs, given);
  for (std::size_t s = 0; s < known.size(); ++s) {
    if (known[s].is_computed && sizes.contains(known[s].name))
      binding.take_computed_size(s, sizes.at(known[s].name));
  }
  std::vector<std::vector<std::int64_t>> shapes;
  for (const auto& output : executable_->signature.outputs) {
    if (!binding.is_known(output))
      fail("the shape of {} is not known before the program has computed it", output.name);
    shapes.push_back(binding.shape_of(output));
  }
  return shapes;
}

}  // namespace texc
