#pragma once

#include <memory_resource>
#include <optional>
#include <vector>

#include "placement.h"
#include "texc/view.h"

namespace texc::python {

/// A library whose arrays on the CPU can be read and made through a C interface.
struct QuickArrays {
  virtual ~QuickArrays() = default;

  /// Nothing if, just now, any call needs the care of python/texc/_arrays.py.
  virtual std::optional<Placement> placement() const { return Placement(); }
  /// False if `array` is another library's, or needs that care.
  virtual bool add_view(std::pmr::vector<View>& views, nb::handle array) const = 0;
  virtual nb::object adopt(Array result) const = 0;
  /// Tells the library of a write to arrays that it has given views of.
  virtual void announce_write(const nb::tuple& /*arrays*/) const {}
};

}  // namespace texc::python
