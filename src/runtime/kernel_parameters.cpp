// What a kernel tells of its arguments.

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
  return described(executable_->signature.outputs);
}

std::vector<std::string> Kernel::size_names() const {
  std::vector<std::string> names;
  for (const auto& size : executable_->signature.sizes) names.push_back(size.name);
  return names;
}

Device Kernel::device() const { return executable_->signature.device; }

std::vector<std::vector<std::int64_t>> Kernel::output_shapes(List<View> inputs,
                                                             const Sizes& sizes) const {
  const runtime::Binding binding(executable_->signature, inputs, sizes);
  std::vector<std::vector<std::int64_t>> shapes;
  for (const auto& output : executable_->signature.outputs) {
    shapes.push_back(binding.shape_of(output));
  }
  return shapes;
}

}  // namespace texc
