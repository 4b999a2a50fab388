// The base class of `texc.Kernel`. It makes a whole call on NumPy's arrays, or on PyTorch's on the
// CPU. It passes any other on to the subclass's `_call`.

#include <algorithm>
#include <array>
#include <exception>
#include <memory_resource>

#include "conversions.h"
#include "quick_arrays.h"
#include "texc/kernel.h"

namespace texc::python {
namespace {

struct QuickCall {
  Kernel kernel;
  /// It neither updates an input nor computes a size.
  bool is_plain = kernel.computed_size_names().empty() &&
                  std::ranges::none_of(kernel.outputs(), [](const Kernel::Parameter& output) {
                    return output.updates.has_value();
                  });
};

bool add_views(const QuickArrays& library, std::pmr::vector<View>& views, const nb::tuple& arrays) {
  for (const nb::handle array : arrays) {
    if (!library.add_view(views, array)) return false;
  }
  return true;
}

/// Null if the call is not of the quick kind.
nb::object try_call(const QuickCall& self, const nb::tuple& inputs, PyObject* keywords) {
  const Kernel& kernel = self.kernel;
  const QuickArrays* library = inputs.empty() || !self.is_plain ? nullptr : library_of(inputs[0]);
  if (library == nullptr) return {};
  const std::optional<Placement> placement = library->placement();
  if (!placement) return {};

  nb::handle out = Py_None;
  Sizes sizes;
  PyObject* name = nullptr;
  PyObject* value = nullptr;
  for (Py_ssize_t at = 0; keywords != nullptr && PyDict_Next(keywords, &at, &name, &value) != 0;) {
    if (PyUnicode_CompareWithASCIIString(name, "out") == 0) {
      out = value;
    } else if (PyUnicode_CompareWithASCIIString(name, "sizes") == 0) {
      sizes = to_sizes(value);
    } else {
      return {};
    }
  }

  StackViews stack;
  std::pmr::vector<View>& views = stack.views;
  if (!add_views(*library, views, inputs)) return {};
  if (out.is_none()) return into_new_arrays(*library, *placement, kernel, views, sizes);

  const std::size_t count = views.size();
  const nb::tuple outputs =
      nb::isinstance<nb::tuple>(out) ? nb::borrow<nb::tuple>(out) : nb::make_tuple(out);
  if (!add_views(*library, views, outputs)) return {};
  library->announce_write(outputs);
  {
    const Placed placed(*placement);
    const std::span<const View> all = views;
    kernel(all.first(count), all.subspan(count), sizes);
  }
  return outputs.size() == 1 ? nb::borrow(outputs[0]) : nb::borrow(out);
}

/// Sets Python's error as nanobind would have, had one of its own functions thrown.
void raise_in_python(const std::exception_ptr& failure) {
  const nb::object rethrow = nb::cpp_function([failure] { std::rethrow_exception(failure); });
  PyObject_CallNoArgs(rethrow.ptr());
}

/// As the type's own slot, this saves the look-up of `__call__` and the repacking of arguments.
PyObject* call(PyObject* self, PyObject* inputs, PyObject* keywords) {
  try {
    nb::object result;
    if (nb::inst_ready(self)) {
      result = try_call(*nb::inst_ptr<QuickCall>(self), nb::borrow<nb::tuple>(inputs), keywords);
    }
    if (result.is_valid()) return result.release().ptr();
    return PyObject_Call(nb::getattr(self, "_call").ptr(), inputs, keywords);
  } catch (...) {
    raise_in_python(std::current_exception());
    return nullptr;
  }
}

}  // namespace

void bind_quick_call(nb::module_& module) {
  static const std::array<PyType_Slot, 2> slots{{{Py_tp_call, reinterpret_cast<void*>(call)}, {}}};
  nb::class_<QuickCall>(module, "_QuickCall", nb::type_slots(slots.data()))
      .def(nb::init<Kernel>())
      .def("_try_quickly", [](const QuickCall& self, const nb::tuple& inputs) {
        const nb::object result = try_call(self, inputs, nullptr);
        return result.is_valid() ? result : nb::none();
      });
}

}  // namespace texc::python
