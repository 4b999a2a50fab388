#pragma once

#include <string>
#include <vector>

#include "codegen/llvm/machine.h"
#include "driver/folding.h"
#include "texc/kernel.h"

namespace texc::driver {

struct CompiledModule {
  std::vector<std::string> objects;
  FoldingPlan folding;
};

/// The object files of a module, and of what `folding` has taken out of it, compiled
/// side by side for `machine`.
CompiledModule compile_module(const lowering::Module& module, const Folding& folding,
                              const codegen::Machine& machine, const BuildOptions& options);

/// All the code that runs in a call, as one text.
std::string show_module(const lowering::Module& module, const codegen::Machine& machine,
                        codegen::Machine::Output output);

}  // namespace texc::driver
