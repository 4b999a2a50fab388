#pragma once

#include <unordered_set>
#include <utility>
#include <vector>

namespace texc::ir {

/// The nodes of a graph that `roots` reach, each once and after its inputs. `identity_of` gives a
/// pointer that tells nodes apart. It does not recurse, since a chain may have any length.
template <typename Node, typename InputsOf, typename IdentityOf>
std::vector<Node> post_order(std::vector<Node> roots, const InputsOf& inputs_of,
                             const IdentityOf& identity_of) {
  struct Task {
    Node node;
    bool inputs_done;
  };
  std::vector<Task> tasks;
  const auto push = [&](std::vector<Node> nodes) {
    for (std::size_t i = nodes.size(); i-- > 0;) tasks.push_back({std::move(nodes[i]), false});
  };

  std::vector<Node> order;
  std::unordered_set<const void*> seen;
  push(std::move(roots));
  while (!tasks.empty()) {
    Task task = std::move(tasks.back());
    tasks.pop_back();
    if (task.inputs_done) {
      order.push_back(std::move(task.node));
    } else if (seen.insert(identity_of(task.node)).second) {
      tasks.push_back({task.node, true});
      push(inputs_of(task.node));
    }
  }
  return order;
}

}  // namespace texc::ir
