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
  directive("split", &Schedule::split, "loop"_a, "factor"_a, "outer"_a = "", "inner"_a = "",
            "Makes two loops of one, `axis_outer` and `axis_inner`; the inner has `factor` steps.");
  directive("partition", &Schedule::partition, "loop"_a, "parts"_a, "outer"_a = "", "inner"_a = "",
            "The same as split, but the outer loop has `parts` steps.");
  directive("tile", &Schedule::tile, "first"_a, "second"_a, "first_factor"_a, "second_factor"_a,
            "Splits two loops of a stage, and puts both outer loops outside both inner ones.");
  directive("fuse", &Schedule::fuse, "outer"_a, "inner"_a, "fused"_a = "",
            "Makes one loop of two adjacent ones. It is called `outer_inner` unless named.");
  directive("reorder", &Schedule::reorder, "stage"_a, "axes"_a,
            "Puts these loops of `stage` in this order, outermost first.");
  directive("unroll", &Schedule::unroll, "loop"_a,
            "Writes out each step of a loop of constant extent.");
  directive("vectorize", &Schedule::vectorize, "loop"_a,
            "Runs a loop of constant extent as one vector.");
  directive("parallel", &Schedule::parallel, "loop"_a, "Shares a loop among threads.");
  directive("prefetch", &Schedule::prefetch, "tensor"_a, "loop"_a, "distance"_a,
            "Asks the cache for what the loop will read of `tensor`, `distance` steps from now.");
  directive("compute_inline", &Schedule::compute_inline, "stage"_a,
            "Puts the stage's expression wherever it is read.");
  directive("compute_at", &Schedule::compute_at, "stage"_a, "loop"_a,
            "Computes, in each step of `loop`, just the part of `stage` which that step reads.");
  directive("cache_read", &Schedule::cache_read, "tensor"_a, "reader"_a, "name"_a = "",
            "Makes `reader` read `tensor` from a copy, a new stage called `tensor_cache`.");
  directive("cache_write", &Schedule::cache_write, "stage"_a, "name"_a = "",
            "Moves the stage's work to a new stage, `stage_local`, from which it then copies.");
  directive("layout", &Schedule::layout, "stage"_a, "dimensions"_a,
            R"(Stores a stage with its dimensions in this order, such as ["j/16", "k", "j%16"].)");
  directive("rfactor", &Schedule::rfactor, "loop"_a, "name"_a = "",
            "Moves a reduction to `stage_partial`, with a result for each step of `loop`.");
  directive("merge", &Schedule::merge, "stage"_a, "sibling"_a,
            "Makes `stage` also compute `sibling`, a reduction over the same ranges, in one pass.");
  directive("winograd", &Schedule::winograd, "loop"_a,
            "Computes a window of three taps along this loop with fewer multiplications.");
  directive("bind", &Schedule::bind, "loop"_a, "gpu_axis"_a,
            R"(On a GPU, spreads a loop over "blockIdx.x", "threadIdx.y" and so on.)");
  directive("scope", &Schedule::scope, "stage"_a, "memory"_a,
            R"(On a GPU, keeps a stage in "shared" memory or in "registers".)");
  directive("pad", &Schedule::pad, "stage"_a, "elements"_a,
            "Leaves `elements` unused after each row of a stage.");
  directive("double_buffer", &Schedule::double_buffer, "stage"_a,
            "Fetches the next step's part of a shared stage while this step's is in use.");
  directive("tensorize", &Schedule::tensorize, "loop"_a,
            "Runs this loop and the two inside it, a 16 x 16 x 16 product, on tensor cores.");
  directive("sort", &Schedule::sort, "scatter"_a,
            "On a GPU, sorts a scatter's updates by where they go, which makes it a reduction.");
  directive("specialize", &Schedule::specialize, "condition"_a, "alternative"_a,
            "Where `condition` holds of the sizes, `alternative` replaces the later directives.");
  directive("add", &Schedule::add, "directive"_a,
            R"(Adds a directive in its `.te` spelling, such as "split C.i 6".)");
  directive("comment", &Schedule::comment, "text"_a,
            "Adds a remark, which `str` prints at this place.");
}

}  // namespace texc::python
