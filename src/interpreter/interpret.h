#pragma once

// The reference interpreter: each stage in turn, whole, in the order of its definition.

#include <cstdint>
#include <vector>

#include "ir/graph.h"
#include "texc/view.h"

namespace texc::interpreter {

/// The graph's outputs. `arguments` have been checked against its inputs, and `sizes` has the value
/// of each of its sizes.
std::vector<Array> evaluate(const ir::Graph& graph, List<View> arguments,
                            const std::int64_t* sizes);

}  // namespace texc::interpreter
