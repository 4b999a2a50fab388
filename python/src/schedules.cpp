#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "conversions.h"
#include "texc/schedule.h"

namespace texc::python {

void bind_schedules(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Schedule> schedule(
      module, "Schedule",
      "How to compute a program. Each method adds a directive, and returns the schedule.");
  schedule.def(nb::init<>())
      .def("__str__", [](const Schedule& self) { return to_string(self); })
      .def(
          "copy", [](const Schedule& self) { return self; },
          "A schedule that can be changed without changing this one.");

  const auto directive = [&](const char* name, auto method, const auto&... arguments) {
    schedule.def(name, method, arguments..., nb::rv_policy::none, nb::call_guard<AtCaller>());
  };
  directive("specialize", &Schedule::specialize, "condition"_a, "alternative"_a,
            "Where `condition` holds of the sizes, `alternative` replaces the later directives.");
  directive("add", &Schedule::add, "directive"_a,
            R"(Adds a directive in its `.te` spelling, such as "split C.i 6".)");
  directive("comment", &Schedule::comment, "text"_a,
            "Adds a remark, which `str` prints at this place.");

  // _schedules.py makes a method of each.
  module.def("_directive_forms", [] {
    nb::list forms;
    for (const DirectiveForm& form : directive_forms())
      forms.append(nb::make_tuple(form.name, form.parameters, form.new_names, form.summary));
    return forms;
  });
}

}  // namespace texc::python
