#include "bindings.h"
#include "texc/error.h"
#include "texc/host.h"

NB_MODULE(_core, module) {
  using namespace texc::python;
  // Objects that a program still holds at its exit are no fault to print.
  nb::set_leak_warnings(false);

  const auto describe = [](const nb::object& type, const char* summary) {
    type.attr("__module__") = "texc";
    type.attr("__doc__") = summary;
  };
  describe(nb::exception<texc::Error>(module, "Error"),
           "A mistake in a program, a schedule or the data; or a lack, such as of memory.");
  describe(nb::exception<texc::InternalError>(module, "InternalError", PyExc_RuntimeError),
           "A bug in texc itself.");
  module.attr("__version__") = TEXC_VERSION;

  bind_expressions(module);
  bind_tensors(module);
  bind_schedules(module);
  bind_arrays(module);
  bind_kernels(module);
  bind_quick_call(module);
  bind_quick_jit(module);
  bind_profile(module);
  bind_files(module);
  bind_operators(module);

  module.def("set_thread_count", texc::set_thread_count, nb::arg("threads"),
             "Limits the threads of every kernel; 0 restores the default.");
  module.def("thread_count", texc::thread_count, "How many threads `build` plans for.");
}
