#pragma once

#include <memory_resource>
#include <vector>

#include "placement.h"
#include "texc/view.h"

namespace texc::python {

/// A library whose arrays on the CPU can be read and made without running Python.
struct QuickArrays {
  virtual ~QuickArrays() = default;

  /// False if `array` is another library's, or needs the care of python/texc/_arrays.py.
  virtual bool add_view(std::pmr::vector<View>& views, nb::handle array) const = 0;
  virtual nb::object adopt(Array result) const = 0;
  /// Tells the library of a write to arrays that it has given views of. False as above.
  virtual bool may_write(const nb::tuple& /*arrays*/) const { return true; }
  virtual Placement placement() const { return {}; }
};

}  // namespace texc::python
