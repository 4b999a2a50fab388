#pragma once

#include <array>
#include <memory_resource>
#include <optional>
#include <span>
#include <vector>

#include "placement.h"
#include "texc/kernel.h"
#include "texc/view.h"

namespace texc::python {

/// A library whose arrays on the CPU can be read and made through a C interface.
struct QuickArrays {
  virtual ~QuickArrays() = default;

  /// Nothing if, just now, any call needs the care of python/texc/_arrays.py.
  virtual std::optional<Placement> placement() const { return Placement(); }
  /// Whether the results of a `jit` function are to be narrowed just now.
  virtual bool autocasts() const { return false; }
  /// False if `array` is another library's, or needs that care.
  virtual bool add_view(std::pmr::vector<View>& views, nb::handle array) const = 0;
  virtual nb::object adopt(Array result) const = 0;
  /// Tells the library of a write to arrays that it has given views of.
  virtual void announce_write(const nb::tuple& /*arrays*/) const {}
};

/// Null if `array` is of no such library.
const QuickArrays* library_of(nb::handle array);

/// Calls `kernel`, and gives its result, or a tuple of several.
nb::object into_new_arrays(const QuickArrays& library, const Placement& placement,
                           const Kernel& kernel, std::span<const View> inputs, const Sizes& sizes);

/// The arguments of a call. The first few take nothing from the heap.
class StackViews {
  static constexpr std::size_t few = 8;
  alignas(View) std::array<std::byte, few * sizeof(View)> stack_;
  std::pmr::monotonic_buffer_resource memory_{stack_.data(), stack_.size()};

 public:
  StackViews() { views.reserve(few); }
  std::pmr::vector<View> views{&memory_};
};

}  // namespace texc::python
