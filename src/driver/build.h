#pragma once

#include "driver/code_store.h"
#include "ir/graph.h"
#include "runtime/executable.h"
#include "texc/kernel.h"

namespace texc::driver {

/// `build`, which compiles only if `store` does not have the code.
Kernel build_kernel(ir::Graph graph, const BuildOptions& options, stored::CodeStore store);
/// What such a kernel for the CPU owns.
runtime::Executable build_for_cpu(ir::Graph graph, const BuildOptions& options,
                                  stored::CodeStore& store);

}  // namespace texc::driver
