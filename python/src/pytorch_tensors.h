#pragma once

#include "quick_arrays.h"

namespace texc::python {

/// Null unless `array` is a tensor of a PyTorch that has DLPack's C functions, and exports a few of
/// its own. texc is not built against PyTorch, and never imports it.
const QuickArrays* quick_pytorch(nb::handle array);

}  // namespace texc::python
