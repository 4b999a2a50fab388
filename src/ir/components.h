#pragma once

#include <cstddef>
#include <vector>

namespace texc::ir {

/// The strongly connected components of a graph, each after all that it reaches. `edges` lists for
/// each node the nodes that it points to. Nodes keep their order wherever that is possible.
std::vector<std::vector<std::size_t>> components_of(
    const std::vector<std::vector<std::size_t>>& edges);

}  // namespace texc::ir
