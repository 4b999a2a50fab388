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
      "How to compute a program: directives that name its stages and its loops, such as \"C.i\".\n"
      "Each method adds one, and returns the schedule. The empty one is the plain loop nest.");
  schedule.def(nb::init<>())
      .def("__str__", [](const Schedule& self) { return to_string(self); })
      .def("copy", [](const Schedule& self) { return self; });

  const auto directive = [&](const char* name, auto method, const auto&... arguments) {
    schedule.def(name, method, arguments..., nb::rv_policy::none, nb::call_guard<AtCaller>());
  };
  directive("split", &Schedule::split, "loop"_a, "factor"_a, "outer"_a = "", "inner"_a = "");
  directive("partition", &Schedule::partition, "loop"_a, "parts"_a, "outer"_a = "", "inner"_a = "");
  directive("tile", &Schedule::tile, "first"_a, "second"_a, "first_factor"_a, "second_factor"_a);
  directive("fuse", &Schedule::fuse, "outer"_a, "inner"_a, "fused"_a = "");
  directive("reorder", &Schedule::reorder, "stage"_a, "axes"_a);
  directive("unroll", &Schedule::unroll, "loop"_a);
  directive("vectorize", &Schedule::vectorize, "loop"_a);
  directive("parallel", &Schedule::parallel, "loop"_a);
  directive("prefetch", &Schedule::prefetch, "tensor"_a, "loop"_a, "distance"_a);
  directive("compute_inline", &Schedule::compute_inline, "stage"_a);
  directive("compute_at", &Schedule::compute_at, "stage"_a, "loop"_a);
  directive("cache_read", &Schedule::cache_read, "tensor"_a, "reader"_a, "name"_a = "");
  directive("cache_write", &Schedule::cache_write, "stage"_a, "name"_a = "");
  directive("layout", &Schedule::layout, "stage"_a, "dimensions"_a);
  directive("rfactor", &Schedule::rfactor, "loop"_a, "name"_a = "");
  directive("merge", &Schedule::merge, "stage"_a, "sibling"_a);
  directive("winograd", &Schedule::winograd, "loop"_a);
  directive("bind", &Schedule::bind, "loop"_a, "gpu_axis"_a);
  directive("scope", &Schedule::scope, "stage"_a, "memory"_a);
  directive("pad", &Schedule::pad, "stage"_a, "elements"_a);
  directive("double_buffer", &Schedule::double_buffer, "stage"_a);
  directive("tensorize", &Schedule::tensorize, "loop"_a);
  directive("sort", &Schedule::sort, "scatter"_a);
  directive("specialize", &Schedule::specialize, "condition"_a, "alternative"_a);
  directive("add", &Schedule::add, "directive"_a);
  directive("comment", &Schedule::comment, "text"_a);
}

}  // namespace texc::python
