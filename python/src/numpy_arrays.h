#pragma once

// NumPy's arrays, read and made through its C interface: a twentieth of the time that DLPack takes.

#include <memory>

#include "bindings.h"
#include "quick_arrays.h"
#include "texc/view.h"

namespace texc::python {

/// Once, before all else here.
void import_numpy();

/// False for a subclass, whose data may not be all that it means.
bool is_numpy_array(nb::handle object);
View view_of_numpy(nb::handle object);

/// An array over the memory of `dense`, which keeps `owner` for as long as it lives.
nb::object to_numpy(const View& dense, std::unique_ptr<Array> owner);

const QuickArrays& quick_numpy();

}  // namespace texc::python
