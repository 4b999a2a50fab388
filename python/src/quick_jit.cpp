// The warm calls of a `jit` function whose arguments are arrays of one library on the CPU, numbers,
// flags and texts. python/texc/_jit.py makes all other calls, and tells this table what it
// compiled.

#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <bit>
#include <cmath>
#include <ranges>
#include <string>
#include <unordered_map>

#include "quick_arrays.h"

namespace texc::python {
namespace {

/// A call's arguments, as far as they decide which kernel serves it.
class Arguments {
 public:
  /// False if the call is not of the quick kind.
  bool read(const nb::tuple& positional, const nb::dict& named) {
    if (positional.size() + named.size() > most) return false;
    for (const nb::handle value : positional) {
      if (!add(value)) return false;
    }
    for (const auto [name, value] : named) {
      key_ += '=';
      if (!add(name) || !add(value)) return false;
    }
    return library_ != nullptr && !library_->autocasts();
  }

  const QuickArrays& library() const { return *library_; }
  /// The types, the ranks and the extents of 1, and all that is neither an array nor a number.
  const std::string& key() const { return key_; }

  /// The key with the values of the pinned numbers and extents.
  std::string key_with(const std::vector<std::pair<int, int>>& pinned) const {
    std::string key = key_;
    for (const auto& [input, dimension] : pinned)
      append(key, dimension < 0 ? numbers_[input] : stack_.views[input].shape()[dimension]);
    return key;
  }

  /// The arrays and the numbers, but for those that are pinned.
  std::span<const View> inputs(const std::vector<std::pair<int, int>>& pinned) {
    for (const auto& [input, dimension] : std::views::reverse(pinned)) {
      if (dimension < 0) stack_.views.erase(stack_.views.begin() + input);
    }
    return stack_.views;
  }

 private:
  static constexpr std::size_t most = 32;

  static void append(std::string& key, std::int64_t value) {
    key.append(reinterpret_cast<const char*>(&value), sizeof value);
  }

  bool add(nb::handle value) {
    PyObject* object = value.ptr();
    if (value.is_none() || PyBool_Check(object)) {
      key_ += value.is_none() ? 'N' : value.is(Py_True) ? 'T' : 'F';
    } else if (PyFloat_CheckExact(object)) {
      const double number = PyFloat_AsDouble(object);
      if (!std::isfinite(number)) return false;
      add_number(Float64, std::bit_cast<std::int64_t>(number));
    } else if (std::int64_t number = 0; PyLong_CheckExact(object)) {
      if (!nb::try_cast(value, number)) return false;
      add_number(Int64, number);
    } else if (PyUnicode_CheckExact(object)) {
      Py_ssize_t length = 0;
      const char* text = PyUnicode_AsUTF8AndSize(object, &length);
      if (text == nullptr) nb::raise_python_error();
      append(key_ += '"', length);
      key_.append(text, length);
    } else {
      return add_array(value);
    }
    return true;
  }

  void add_number(DType dtype, std::int64_t bits) {
    key_ += dtype == Int64 ? 'i' : 'f';
    const void* place = &(numbers_[stack_.views.size()] = bits);
    stack_.views.emplace_back(place, dtype, List<std::int64_t>());
  }

  bool add_array(nb::handle array) {
    if (library_ == nullptr) library_ = library_of(array);
    if (library_ == nullptr || !library_->add_view(stack_.views, array)) return false;
    const View& view = stack_.views.back();
    key_ += static_cast<char>(view.dtype());
    for (const std::int64_t extent : view.shape()) key_ += extent == 1 ? '1' : 'n';
    return true;
  }

  const QuickArrays* library_ = nullptr;
  std::string key_;
  StackViews stack_;
  std::array<std::int64_t, most> numbers_;  ///< By the position among the views.
};

class QuickJit {
 public:
  /// None if the call is not of the quick kind, or not known.
  nb::object call(const nb::tuple& positional, const nb::dict& named) const {
    Arguments arguments;
    if (!arguments.read(positional, named)) return nb::none();
    const std::optional<Placement> placement = arguments.library().placement();
    const auto family = families_.find(arguments.key());
    if (!placement || family == families_.end()) return nb::none();
    const auto& [pinned, kernels] = family->second;
    const auto found = pinned.empty() ? kernels.begin() : kernels.find(arguments.key_with(pinned));
    if (found == kernels.end()) return nb::none();
    // Another thread may clear the table during the call.
    const Kernel kernel = found->second;
    return into_new_arrays(arguments.library(), *placement, kernel, arguments.inputs(pinned), {});
  }

  /// `pinned` has, in order, the position among the arrays and numbers of each that is compiled in,
  /// with the dimension whose extent is, or -1 for a number.
  void add(const nb::tuple& positional, const nb::dict& named, const Kernel& kernel,
           const std::vector<std::pair<int, int>>& pinned) {
    Arguments arguments;
    if (!arguments.read(positional, named)) return;
    Family& family = families_[arguments.key()];
    if (family.pinned != pinned) family = {pinned, {}};
    family.kernels.insert_or_assign(arguments.key_with(pinned), kernel);
  }

  void clear() { families_.clear(); }

 private:
  struct Family {
    std::vector<std::pair<int, int>> pinned;
    std::unordered_map<std::string, Kernel> kernels;
  };
  std::unordered_map<std::string, Family> families_;
};

}  // namespace

void bind_quick_jit(nb::module_& module) {
  nb::class_<QuickJit>(module, "_QuickJit")
      .def(nb::init<>())
      .def("call", &QuickJit::call)
      .def("add", &QuickJit::add)
      .def("clear", &QuickJit::clear);
}

}  // namespace texc::python
