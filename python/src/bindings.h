#pragma once

// The extension module `texc._core`. Its public names are those of the package `texc`; the others
// serve the package's Python half. python/texc/_core.pyi declares both, and repeats the
// docstrings for editors; a test keeps them equal.

#include <nanobind/nanobind.h>

#include "texc/tensor.h"

namespace texc::python {

namespace nb = nanobind;

void bind_expressions(nb::module_& module);
void bind_tensor_operators(nb::module_& module, nb::class_<Tensor>& tensor);
void bind_tensors(nb::module_& module);
void bind_schedules(nb::module_& module);
void bind_arrays(nb::module_& module);
void bind_kernels(nb::module_& module);
void bind_quick_call(nb::module_& module);
void bind_quick_jit(nb::module_& module);
void bind_profile(nb::module_& module);
void bind_files(nb::module_& module);
void bind_operators(nb::module_& module);

}  // namespace texc::python
