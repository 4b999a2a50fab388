#include "runtime/view_checks.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "runtime/overlap.h"

namespace texc::runtime {
namespace {

using Parameter = Signature::Parameter;

std::string_view name_of(Device device) { return device == Device::Cpu ? "the CPU" : "CUDA"; }

[[noreturn]] void fail_count(const std::vector<Parameter>& parameters, std::size_t given,
                             const std::string& role) {
  std::vector<std::string> names;
  names.reserve(parameters.size());
  for (const Parameter& parameter : parameters) names.push_back(parameter.name);
  fail("the program has {}{}, but is given {}", counted(names.size(), role, role + "s"),
       names.empty() ? "" : " (" + join(names, ", ") + ")", given);
}

/// A complex number is aligned as its parts are.
std::size_t alignment_of(DType dtype) { return size_of(dtype) >> (is_complex(dtype) ? 1U : 0U); }

bool has_aligned_data(const View& view) {
  const auto address = reinterpret_cast<std::uintptr_t>(view.data());
  return address != 0 && (address & (alignment_of(view.dtype()) - 1)) == 0;
}

bool is_acceptable(const Parameter& parameter, const View& view, Device device) {
  return view.dtype() == parameter.dtype && view.shape().size() == parameter.shape.size() &&
         view.device() == device &&
         (view.size() == 0 || (has_aligned_data(view) && (view.dense() || addressable(view))));
}

[[noreturn]] void fail_argument(const Parameter& parameter, const View& view, Device device) {
  const std::string& name = parameter.name;
  if (view.dtype() != parameter.dtype) {
    throw Error(fmt::format("{} must be {}, but is {}", name, to_string(parameter.dtype),
                            to_string(view.dtype())),
                fmt::format("convert the data to {}, or change the program's type",
                            to_string(parameter.dtype)));
  }
  if (view.shape().size() != parameter.shape.size()) {
    fail("{} must have {}, {}, but has {}, {}", name,
         counted(parameter.shape.size(), "dimension", "dimensions"), shape_text(parameter),
         view.shape().size(), shape_text(view));
  }
  if (view.device() != device) {
    fail("{} is on {}, but the kernel runs on {}", name, name_of(view.device()), name_of(device));
  }
  if (view.data() == nullptr)
    fail("{} has the shape {}, but its data is null", name, shape_text(view));
  if (!has_aligned_data(view)) {
    fail("the address of {} is not a multiple of {}, as {} needs", name, alignment_of(view.dtype()),
         to_string(view.dtype()));
  }
  fail("the strides of {} reach beyond the address space", name);
}

}  // namespace

std::string shape_text(const Parameter& parameter) {
  std::vector<std::string> extents;
  for (const Signature::Extent& extent : parameter.shape) extents.push_back(extent.text);
  return "[" + join(extents, ", ") + "]";
}

std::string shape_text(const View& view) {
  std::vector<std::string> extents;
  for (const std::int64_t extent : view.shape()) extents.push_back(std::to_string(extent));
  return "[" + join(extents, ", ") + "]";
}

void check_arguments(const std::vector<Parameter>& parameters, std::span<const View> views,
                     Device device, const char* role) {
  if (views.size() != parameters.size()) fail_count(parameters, views.size(), role);
  for (std::size_t i = 0; i < views.size(); ++i) {
    if (!is_acceptable(parameters[i], views[i], device))
      fail_argument(parameters[i], views[i], device);
  }
}

void check_writable(const Signature& signature, std::span<const View> inputs,
                    std::span<const View> outputs) {
  for (std::size_t o = 0; o < outputs.size(); ++o) {
    const View& output = outputs[o];
    const std::string& name = signature.outputs[o].name;
    if (output.read_only()) fail("the output {} is read-only", name);
    if (!output.dense() && overlaps_itself(output)) {
      fail("the strides of the output {} put several elements at one address", name);
    }
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (!overlap(output, inputs[i])) continue;
      const std::pair pair(static_cast<int>(o), static_cast<int>(i));
      if (same_elements(output, inputs[i]) && std::ranges::count(signature.in_place, pair) > 0) {
        continue;
      }
      throw Error(
          fmt::format("the output {} overlaps the input {}", name, signature.inputs[i].name),
          "give the output memory of its own");
    }
    for (std::size_t other = 0; other < o; ++other) {
      if (!overlap(output, outputs[other])) continue;
      fail("the outputs {} and {} overlap", signature.outputs[other].name, name);
    }
  }
}

}  // namespace texc::runtime
