// Compiling programs, and calling the result.

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <tuple>

#include "arrays.h"
#include "conversions.h"
#include "placement.h"
#include "texc/kernel.h"

namespace texc::python {
namespace {

using namespace nb::literals;
using Tensors = std::vector<Tensor>;
using Extents = std::vector<std::int64_t>;

/// Each one's name, type and extents, and the input that it updates.
nb::list described(const std::vector<Kernel::Parameter>& parameters) {
  nb::list list;
  for (const auto& [name, dtype, shape, updates] : parameters) {
    list.append(nb::make_tuple(name, to_string(dtype), nb::tuple(nb::cast(shape)), updates));
  }
  return list;
}

/// What `output_shapes` gives for arrays of these shapes, of which it reads no element.
std::vector<Extents> output_shapes_for(const Kernel& kernel, const std::vector<Extents>& shapes,
                                       nb::handle sizes) {
  static constexpr std::max_align_t somewhere{};
  const std::vector<Kernel::Parameter> parameters = kernel.inputs();
  std::vector<View> inputs;
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    inputs.emplace_back(&somewhere, i < parameters.size() ? parameters[i].dtype : Bool, shapes[i],
                        Extents(), kernel.device());
  }
  return kernel.output_shapes(inputs, to_sizes(sizes));
}

void bind_kernel_class(nb::module_& module) {
  nb::class_<Kernel>(module, "_Code")
      .def_prop_ro("inputs", [](const Kernel& kernel) { return described(kernel.inputs()); })
      .def_prop_ro("outputs", [](const Kernel& kernel) { return described(kernel.outputs()); })
      .def_prop_ro("size_names", &Kernel::size_names)
      .def_prop_ro("computed_size_names", &Kernel::computed_size_names)
      .def_prop_ro("on_gpu", [](const Kernel& kernel) { return kernel.device() == Device::Cuda; })
      .def("output_shapes_for", output_shapes_for, "shapes"_a, "sizes"_a.none())
      .def(
          "output_shapes",
          [](const Kernel& kernel, nb::handle inputs, nb::handle sizes) {
            return kernel.output_shapes(views_of(inputs), to_sizes(sizes));
          },
          "inputs"_a, "sizes"_a.none())
      .def(
          "call",
          [](const Kernel& kernel, nb::handle inputs, nb::handle outputs, nb::handle sizes,
             const Placement& placement) {
            const auto arguments = std::tuple(views_of(inputs), views_of(outputs), to_sizes(sizes));
            const Placed placed(placement);
            return std::apply(kernel, arguments);
          },
          "inputs"_a, "outputs"_a, "sizes"_a.none(), "placement"_a)
      .def(
          "run",
          [](const Kernel& kernel, nb::handle inputs, nb::handle sizes,
             const Placement& placement) {
            const std::vector<View> views = views_of(inputs);
            const Sizes given = to_sizes(sizes);
            const Placed placed(placement);
            return kernel.run(views, given);
          },
          "inputs"_a, "sizes"_a.none(), "placement"_a);
}

void bind_options(nb::module_& module) {
  nb::class_<BuildOptions>(module, "_Options")
      .def(
          "__init__",
          [](BuildOptions* self, std::optional<Schedule> schedule, bool on_gpu, nb::handle sizes,
             std::string cpu, std::string triple, std::string arch, int threads, bool repeatable,
             bool tf32, bool cache, bool savable) {
            new (self) BuildOptions{.schedule = std::move(schedule),
                                    .sizes = to_sizes(sizes),
                                    .target = on_gpu ? Device::Cuda : Device::Cpu,
                                    .cpu = std::move(cpu),
                                    .triple = std::move(triple),
                                    .arch = std::move(arch),
                                    .repeatable = repeatable,
                                    .threads = threads,
                                    .cache = cache,
                                    .savable = savable,
                                    .tf32 = tf32};
          },
          "schedule"_a.none(), "on_gpu"_a, "sizes"_a = nb::none(), "cpu"_a = "", "triple"_a = "",
          "arch"_a = "", "threads"_a = 0, "repeatable"_a = false, "tf32"_a = false,
          "cache"_a = true, "savable"_a = true);

  nb::enum_<Form>(module, "_Form")
      .value("ir", Form::Ir)
      .value("schedule", Form::Schedule)
      .value("dot", Form::Dot)
      .value("llvm", Form::Llvm)
      .value("asm", Form::Asm)
      .value("cuda", Form::Cuda)
      .value("ptx", Form::Ptx);
}

}  // namespace

void bind_kernels(nb::module_& module) {
  bind_kernel_class(module);
  bind_options(module);
  module.def("_build", [](Tensors inputs, Tensors outputs, const BuildOptions& options,
                          const Placement& placement) {
    const Placed placed(placement);
    return build(std::move(inputs), std::move(outputs), options);
  });
  module.def("_lower", lower, nb::call_guard<nb::gil_scoped_release>());
  module.def(
      "_interpret",
      [](const Tensors& inputs, const Tensors& outputs, nb::handle arrays, nb::handle sizes) {
        const std::vector<View> views = views_of(arrays);
        const Sizes given = to_sizes(sizes);
        const nb::gil_scoped_release unlocked;
        return interpret(inputs, outputs, views, given);
      },
      "inputs"_a, "outputs"_a, "arrays"_a, "sizes"_a.none());
}

}  // namespace texc::python
