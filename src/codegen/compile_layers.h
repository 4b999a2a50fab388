#pragma once

#include <string>
#include <vector>

#include "codegen/folding.h"
#include "codegen/llvm/machine.h"
#include "texc/kernel.h"

namespace texc::codegen {

struct CompiledLayers {
  std::vector<std::string> objects;
  FoldingPlan folding;
};

/// The object files of a program in layers, and of what `folding` has taken out of it, compiled
/// side by side for `machine`.
CompiledLayers compile_layers(const schedule::Layers& program, const Folding& folding,
                              const Machine& machine, const BuildOptions& options);

/// All the code that runs in a call, as one text.
std::string show_layers(const schedule::Layers& program, const Machine& machine,
                        Machine::Output output);

}  // namespace texc::codegen
