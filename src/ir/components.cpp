// Tarjan's algorithm, without recursion, since a chain may have any length.

#include "ir/components.h"

#include <algorithm>
#include <limits>

namespace texc::ir {

std::vector<std::vector<std::size_t>> strongly_connected_components(
    const std::vector<std::vector<std::size_t>>& edges) {
  constexpr std::size_t unseen = 0;
  constexpr std::size_t finished = std::numeric_limits<std::size_t>::max();
  struct Visit {
    std::size_t node;
    std::size_t depth;  ///< The size of `open` once the node is on it.
    std::size_t next_edge = 0;
  };
  // For each node, the least depth that it reaches among those that are open.
  std::vector<std::size_t> lowest(edges.size(), unseen);
  std::vector<std::size_t> open;
  std::vector<Visit> path;
  const auto enter = [&](std::size_t node) {
    open.push_back(node);
    path.push_back({node, lowest[node] = open.size()});
  };

  std::vector<std::vector<std::size_t>> components;
  for (std::size_t root = 0; root < edges.size(); ++root) {
    if (lowest[root] == unseen) enter(root);
    while (!path.empty()) {
      auto& [node, depth, next_edge] = path.back();
      if (next_edge < edges[node].size()) {
        const std::size_t other = edges[node][next_edge];
        if (lowest[other] == unseen) {
          enter(other);
        } else {
          lowest[node] = std::min(lowest[node], lowest[other]);
          ++next_edge;
        }
        continue;
      }
      if (lowest[node] == depth) {
        std::vector<std::size_t>& component = components.emplace_back(
            open.begin() + static_cast<std::ptrdiff_t>(depth) - 1, open.end());
        open.resize(depth - 1);
        std::ranges::sort(component);
        for (const std::size_t member : component) lowest[member] = finished;
      }
      path.pop_back();
    }
  }
  return components;
}

}  // namespace texc::ir
