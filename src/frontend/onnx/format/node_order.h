#pragma once

#include <string>
#include <vector>

#include "frontend/onnx/format/model.h"

namespace texc::onnx_io {

/// The node as a message names it: `the Conv node "stem"`, or by its first output.
std::string describe(const Node& node);

/// The nodes that give the values `wanted`, and all that they need, producers first. A value that
/// no node gives needs nothing. A cycle is an error, and so is a value that two nodes give.
std::vector<const Node*> nodes_behind(const std::vector<std::string>& wanted,
                                      const std::vector<Node>& nodes);

/// Its inputs, and the values around it that its subgraphs use.
std::vector<std::string> values_needed_by(const Node& node);

}  // namespace texc::onnx_io
