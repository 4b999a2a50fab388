#pragma once

#include <string>
#include <vector>

#include "codegen/folding.h"
#include "codegen/llvm/machine.h"
#include "texc/kernel.h"

namespace texc::codegen {

/// The object files of a program in layers, compiled side by side for `machine`. `constants` become
/// those that `folding` has left the program with.
std::vector<std::string> compile_layers(const schedule::Layers& program, const Folding& folding,
                                        std::vector<Array>& constants, const Machine& machine,
                                        const BuildOptions& options,
                                        const schedule::PassObserver& finished);

/// All the code that runs in a call, as one text.
std::string show_layers(const schedule::Layers& program, const Machine& machine,
                        Machine::Output output);

}  // namespace texc::codegen
