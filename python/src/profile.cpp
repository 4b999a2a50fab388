// What `Kernel.profile` gives.

#include "texc/profile.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "conversions.h"
#include "placement.h"

namespace texc::python {
namespace {

using namespace nb::literals;
using Stage = Profile::Stage;

/// A name from a file may hold any bytes.
nb::object name_of(const Stage& stage) {
  return nb::steal(PyUnicode_DecodeUTF8(stage.name.data(), std::ssize(stage.name), "replace"));
}

}  // namespace

void bind_profile(nb::module_& module) {
  nb::class_<Stage>(module, "StageProfile", "The time and the work of one fused group of stages.")
      .def_prop_ro("name", name_of, "The tensors that it computes, as in \"H + Y\".")
      .def_ro("producers", &Stage::producers, "The positions of the stages whose results it reads.")
      .def_ro("ms", &Stage::ms, "Its median time.")
      .def_ro("flops", &Stage::flops, "Its operations on floats, if they can be counted.")
      .def_ro("bytes", &Stage::bytes, "The size of the tensors that it takes and gives.")
      .def_prop_ro("gflops", &Stage::gflops, "Billions of `flops` a second.")
      .def_prop_ro("gbps", &Stage::gbps, "Billions of `bytes` a second.")
      .def_ro("peak_gflops", &Stage::peak_gflops, "The machine's limit for `gflops`.")
      .def_ro("peak_gbps", &Stage::peak_gbps, "The machine's limit for `gbps`.")
      .def_prop_ro("fraction_of_limit", &Stage::fraction_of_limit,
                   "The greater of its two rates, as a share of that one's limit.")
      .def_prop_ro("bound", &Stage::bound, "Which that is: \"arithmetic\" or \"memory\".")
      .def("__repr__", [](const Stage& stage) {
        return nb::str("<texc.StageProfile {!r}: {:.3g} ms>").format(name_of(stage), stage.ms);
      });

  nb::class_<Profile>(module, "Profile", "Where the time of a call goes. It prints as a table.")
      .def_ro("stages", &Profile::stages, "The fused groups that ran, in order.")
      .def_ro("ms", &Profile::ms, "The median time of a whole call.")
      .def_ro("calls", &Profile::calls, "How many calls were timed.")
      .def(
          "to_dot", [](const Profile& profile) { return to_dot(profile); },
          "A Graphviz drawing of the stages and their times.")
      .def("__repr__", [](const Profile& profile) {
        std::string table = to_string(profile);
        table.pop_back();  // Python ends the line itself.
        return table;
      });

  module.def(
      "_profile",
      [](const Kernel& kernel, nb::handle inputs, nb::handle sizes, const Placement& placement,
         double seconds, bool limits) {
        const std::vector<View> views = views_of(inputs);
        const Sizes given = to_sizes(sizes);

        const Placed placed(placement);
        return kernel.profile(views, given, {.seconds = seconds, .limits = limits});
      },
      "code"_a, "inputs"_a, "sizes"_a.none(), "placement"_a, "seconds"_a, "limits"_a);
}

}  // namespace texc::python
