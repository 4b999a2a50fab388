#pragma once

#include "ir/graph.h"
#include "runtime/signature.h"

namespace texc::driver {

/// What a kernel for `graph` expects. Its sizes are those of the graph, in order. Its conditions
/// are what the graph's operators require, and that no stage has a negative extent.
runtime::Signature signature_of(const ir::Graph& graph, const Sizes& compiled_in);

}  // namespace texc::driver
