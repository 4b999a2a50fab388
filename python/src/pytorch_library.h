#pragma once

#include <dlfcn.h>

namespace texc::python {

/// A function of the PyTorch that this process has loaded, by its name for the linker, or null.
template <typename Function>
Function* pytorch_function(const char* symbol) {
  void* library = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
  return reinterpret_cast<Function*>(library != nullptr ? dlsym(library, symbol) : nullptr);
}

}  // namespace texc::python
