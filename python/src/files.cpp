// Programs and kernels, to and from text, bytes and files.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "conversions.h"
#include "texc/onnx.h"
#include "texc/program.h"
#include "texc/saved.h"
#include "texc/standalone.h"
#include "texc/text.h"

namespace texc::python {
namespace {

using Tensors = std::vector<Tensor>;
using Unlocked = nb::call_guard<nb::gil_scoped_release>;

auto parts_of(Program program) {
  return std::tuple(std::move(program.inputs), std::move(program.outputs),
                    std::move(program.schedule));
}

std::string_view contents_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
nb::bytes to_bytes(const std::string& text) { return nb::bytes(text.data(), text.size()); }

void bind_text(nb::module_& module) {
  module.def(
      "_parse_program",
      [](std::string_view text, std::string name) {
        return parts_of(parse_program(text, std::move(name)));
      },
      Unlocked());
  module.def(
      "_load_program", [](const std::string& path) { return parts_of(load_program(path)); },
      Unlocked());
  module.def(
      "_print_program",
      [](Tensors inputs, Tensors outputs, std::optional<Schedule> schedule) {
        return to_string(Program{std::move(inputs), std::move(outputs), std::move(schedule)});
      },
      nb::arg("inputs"), nb::arg("outputs"), nb::arg("schedule").none(), Unlocked());
  module.def("_parse_schedule", parse_schedule, Unlocked());
}

void bind_onnx(nb::module_& module) {
  module.def("_load_onnx", [](nb::handle model, const nb::dict& arrays, nb::handle sizes,
                              bool dynamic) {
    OnnxOptions options{.sizes = to_sizes(sizes), .dynamic = dynamic};
    for (const auto& [name, array] : arrays) {
      options.arguments.emplace(nb::str(name).c_str(), view_of(array));
    }
    const bool is_path = nb::isinstance<nb::str>(model);
    const std::string_view text =
        is_path ? nb::cast<std::string_view>(model) : contents_of(nb::cast<nb::bytes>(model));
    const nb::gil_scoped_release unlocked;
    return parts_of(is_path ? load_onnx(std::string(text), options) : parse_onnx(text, options));
  });
  module.def(
      "_save_onnx",
      [](const std::string& path, Tensors inputs, Tensors outputs, nb::handle sizes) {
        save_onnx(path, {std::move(inputs), std::move(outputs)}, to_sizes(sizes));
      },
      nb::arg("path"), nb::arg("inputs"), nb::arg("outputs"), nb::arg("sizes").none());
  module.def(
      "_serialize_onnx",
      [](Tensors inputs, Tensors outputs, nb::handle sizes) {
        return to_bytes(serialize_onnx({std::move(inputs), std::move(outputs)}, to_sizes(sizes)));
      },
      nb::arg("inputs"), nb::arg("outputs"), nb::arg("sizes").none());
}

void bind_saved_kernels(nb::module_& module) {
  module.def("_serialize", [](const Kernel& kernel) { return to_bytes(serialize(kernel)); });
  module.def("_serialize_without_code",
             [](const Kernel& kernel) { return to_bytes(serialize_without_code(kernel)); });
  module.def("_deserialize", [](const nb::bytes& bytes) {
    const std::string_view contents = contents_of(bytes);
    const nb::gil_scoped_release unlocked;
    return deserialize(contents);
  });
  module.def("_save_kernel", save_kernel, Unlocked());
  module.def("_load_kernel", load_kernel, Unlocked());
  module.def("_program_of", [](const Kernel& kernel) { return parts_of(program_of(kernel)); });
  module.def("_options_of", [](const Kernel& kernel) {
    const BuildOptions options = options_of(kernel);
    nb::dict sizes;
    for (const auto& [name, value] : options.sizes) sizes[name.c_str()] = value;
    return std::tuple(sizes, options.threads, options.cpu, options.arch, options.repeatable,
                      options.tf32);
  });
  module.def(
      "_build_standalone",
      [](const Tensors& inputs, const Tensors& outputs, const BuildOptions& options,
         const std::string& path,
         std::string_view name) { return build_standalone(inputs, outputs, path, name, options); },
      Unlocked());
}

}  // namespace

void bind_files(nb::module_& module) {
  bind_text(module);
  bind_onnx(module);
  bind_saved_kernels(module);
}

}  // namespace texc::python
