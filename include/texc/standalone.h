#pragma once

// Kernels built ahead of time, for C programs that have neither texc nor LLVM.
// docs/ahead-of-time.md tells how to call them.

#include <string>
#include <string_view>
#include <vector>

#include "texc/kernel.h"

namespace texc {

/// Compiles a program to the shared library or the object file `path`, which ends in ".so" or ".o",
/// and writes a C header beside it. Only a library needs a C compiler.
///
/// Returns the name of the C function. That is `name`, unless it has to be made an identifier, or
/// gains "_kernel" because C or its library has a use for it.
std::string build_standalone(std::vector<Tensor> inputs, std::vector<Tensor> outputs,
                             const std::string& path, std::string_view name,
                             const BuildOptions& options = {});

}  // namespace texc
