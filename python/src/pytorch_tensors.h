#pragma once

#include "quick_arrays.h"

namespace texc::python {

/// Null unless `array` is a tensor of a PyTorch that has DLPack's C functions. texc is not built
/// against PyTorch, and asks all else through Python.
const QuickArrays* quick_pytorch(nb::handle array);

}  // namespace texc::python
