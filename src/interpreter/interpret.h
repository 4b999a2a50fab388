#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "ir/graph.h"
#include "texc/view.h"

namespace texc::interpreter {

/// Called with the position and the value of each size that the program computes. It may throw.
using SizeCheck = std::function<void(std::size_t size, std::int64_t value)>;

/// The outputs of `graph`, straight from its definition. The arguments have been checked, and
/// `sizes` are in the order of `graph.sizes`.
std::vector<Array> evaluate(const ir::Graph& graph, List<View> arguments, const std::int64_t* sizes,
                            const SizeCheck& check);

}  // namespace texc::interpreter
