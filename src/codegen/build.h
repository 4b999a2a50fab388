#pragma once

#include "codegen/stored/code_store.h"
#include "ir/graph.h"
#include "texc/kernel.h"

namespace texc::codegen {

/// `build`, which compiles only if `store` does not have the code.
Kernel build_kernel(ir::Graph graph, const BuildOptions& options, stored::CodeStore store);

}  // namespace texc::codegen
