#pragma once

// A program's way to the CPU.

#include <string>
#include <vector>

#include "codegen/llvm/machine.h"
#include "codegen/scheduled_program.h"

namespace texc::codegen {

/// A kernel for the CPU as plain data, yet to be linked.
struct Compiled {
  Linkage linkage;  ///< Its constants are folded and packed.
  /// One defines `entry_symbol`, and they call each other by hidden symbols.
  std::vector<std::string> objects;
  int threads = 1;
};

/// The CPU, the system and the number of threads that the options ask for.
Machine machine_for(const BuildOptions& options);

/// Lets go of `graph` early, so that a constant which is rearranged is not held twice.
Compiled compile(ir::Graph graph, const BuildOptions& options, const Machine& machine);
std::string show(ir::Graph graph, const BuildOptions& options, Form form);

/// Links the objects into this process. The code takes over the constants and the host's functions.
runtime::Code load(Compiled& compiled);

}  // namespace texc::codegen
