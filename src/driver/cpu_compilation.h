#pragma once

// Compiling for the CPU: from a graph to object files, and from those to code in this process.

#include <optional>
#include <string>
#include <vector>

#include "codegen/llvm/machine.h"
#include "codegen/llvm/perf_map.h"
#include "driver/folding_plan.h"
#include "driver/scheduled_program.h"

namespace texc::driver {

/// A kernel for the CPU as plain data, yet to be linked.
struct Compiled {
  Linkage linkage;
  /// One defines `entry_symbol`, and they call each other by hidden symbols.
  std::vector<std::string> objects;
  int threads = 1;
  /// Until this has run, the linkage's constants are the program's, and not those of the code.
  std::optional<FoldingPlan> folding = std::nullopt;
  /// Names of the functions for `perf`; empty unless a perf map is wanted.
  std::vector<codegen::Label> labels = {};
};

/// The CPU, the system and the number of threads that the options ask for.
codegen::Machine machine_for(const BuildOptions& options);

/// Lets go of `graph` early, so that a constant which is rearranged is not held twice. The result
/// is fit to be stored: it has no values that come from the program's constants.
Compiled compile_unfolded(ir::Graph graph, const BuildOptions& options,
                          const codegen::Machine& machine);
/// Folds and packs the constants.
Compiled fold(Compiled compiled, const BuildOptions& options);
/// `compile_unfolded`, and then `fold`.
Compiled compile(ir::Graph graph, const BuildOptions& options, const codegen::Machine& machine);
std::string show_for_cpu(ir::Graph graph, const BuildOptions& options, Form form);

/// Links the objects into this process. The code takes over the constants and the host's functions.
runtime::Code load(Compiled& compiled);

}  // namespace texc::driver
