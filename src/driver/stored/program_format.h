#pragma once

// A program and its options in the form that docs/saved-kernels.md specifies. Every later release
// must read it. It names all things by words, and equal programs give equal bytes.

#include <string>
#include <vector>

#include "driver/stored/record.h"
#include "ir/graph.h"
#include "texc/kernel.h"

namespace texc::stored {

/// The arguments of `build`.
struct Recipe {
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  BuildOptions options;
};

/// Why the graph cannot leave this process; empty if it can.
std::string obstacle_to_storing(const ir::Graph& graph);

/// Only the options that decide the code are kept.
Record encode_program(const ir::Graph& graph, const BuildOptions& options);

/// Any record is safe to decode: one that is not a valid program is an `Error`.
Recipe decode_program(const Record& record);

}  // namespace texc::stored
