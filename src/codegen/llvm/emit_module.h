#pragma once

#include "ir/statement.h"
#include "ir/target.h"

namespace llvm {
class Module;
}

namespace texc::codegen {

/// Adds to `module` the kernel's entry, and a task for each parallel loop.
void emit_module(const ir::Function& function, const ir::Target& target, llvm::Module& module);

}  // namespace texc::codegen
