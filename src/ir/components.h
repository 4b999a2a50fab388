#pragma once

#include <cstddef>
#include <vector>

namespace texc::ir {

/// Each component comes after all that it reaches. `edges` lists for each node the nodes that it
/// points to. Nodes keep their order wherever that is possible.
std::vector<std::vector<std::size_t>> strongly_connected_components(
    const std::vector<std::vector<std::size_t>>& edges);

}  // namespace texc::ir
