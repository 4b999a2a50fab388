#include "frontend/onnx/format/node_order.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/diagnostics.h"

namespace texc::onnx_io {
namespace {

/// A node on the path of a depth-first walk.
struct Visit {
  const Node* node;
  std::vector<std::string> needs = values_needed_by(*node);
  std::size_t next_input = 0;
};

[[noreturn]] void fail_cycle(const std::vector<Visit>& path, const Node& start) {
  constexpr std::size_t most_shown = 8;
  std::vector<std::string> values;
  for (auto at = std::ranges::find(path, &start, &Visit::node); at != path.end(); ++at) {
    values.push_back(at->needs[at->next_input - 1]);
  }
  const std::string first = values.back();
  if (values.size() > most_shown) {
    values.erase(values.begin() + most_shown - 1, values.end() - 1);
    values.back() = "... needs " + first;
  }
  fail("the graph has a cycle through {}: {} needs {}", describe(start), first,
       join(values, ", which needs "));
}

}  // namespace

std::string describe(const Node& node) {
  if (!node.name.empty()) return fmt::format("the {} node \"{}\"", node.type, node.name);
  if (node.outputs.empty()) return fmt::format("a {} node", node.type);
  return fmt::format("the {} node that gives \"{}\"", node.type, node.outputs.front());
}

std::vector<std::string> values_needed_by(const Node& node) {
  std::vector<std::string> needed = node.inputs;
  for_each_subgraph(node, [&](const Graph& graph) {
    std::unordered_set<std::string> met;
    for (const ValueInfo& input : graph.inputs) met.insert(input.name);
    for (const StoredTensor& tensor : graph.initializers) met.insert(tensor.name);
    for (const Node& inner : graph.nodes) met.insert(inner.outputs.begin(), inner.outputs.end());
    const auto use = [&](const std::string& name) {
      if (met.insert(name).second) needed.push_back(name);
    };
    for (const Node& inner : graph.nodes) std::ranges::for_each(values_needed_by(inner), use);
    for (const ValueInfo& output : graph.outputs) use(output.name);
  });
  return needed;
}

std::vector<const Node*> nodes_behind(const std::vector<std::string>& wanted,
                                      const std::vector<Node>& nodes) {
  std::unordered_map<std::string_view, const Node*> producers;
  for (const Node& node : nodes) {
    for (const std::string& output : node.outputs) {
      if (output.empty() || producers.emplace(output, &node).second) continue;
      fail("the value \"{}\" is given twice, the second time by {}", output, describe(node));
    }
  }

  enum class State : std::uint8_t { New, Open, Done };
  std::vector<State> states(nodes.size(), State::New);
  std::vector<Visit> path;
  const auto enter = [&](const std::string& value) {
    const auto producer = producers.find(value);
    if (producer == producers.end()) return;
    State& state = states[producer->second - nodes.data()];
    if (state == State::Open) fail_cycle(path, *producer->second);
    if (state == State::Done) return;
    state = State::Open;
    path.push_back({producer->second});
  };

  std::vector<const Node*> order;
  for (const std::string& value : wanted) {
    enter(value);
    while (!path.empty()) {
      Visit& visit = path.back();
      if (visit.next_input < visit.needs.size()) {
        enter(std::string(visit.needs[visit.next_input++]));
        continue;
      }
      states[visit.node - nodes.data()] = State::Done;
      order.push_back(visit.node);
      path.pop_back();
    }
  }
  return order;
}

}  // namespace texc::onnx_io
