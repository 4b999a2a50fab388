#pragma once

#include <vector>

#include "bindings.h"
#include "texc/view.h"

namespace texc::python {

/// The memory of a NumPy array, a `texc.Array` or a DLPack capsule, for as long as that lives.
View view_of(nb::handle array);
std::vector<View> views_of(nb::handle arrays);

}  // namespace texc::python
