#include "frontend/onnx/format/functions.h"

#include <algorithm>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "base/diagnostics.h"
#include "ir/limits.h"

namespace texc::onnx_io {
namespace {

/// Counts are doubles, as nested calls can multiply them beyond any integer.
constexpr double max_nodes = ir::max_stages;

class Inliner {
 public:
  Inliner(Model& model, const std::function<bool(const Node&)>& stays)
      : model_(model), stays_(stays) {
    for (const ModelFunction& function : model.functions)
      functions_[key_of(function.signature)] = &function;
  }

  void run() {
    const Extent whole = measure(model_.graph.nodes, 0);
    if (whole.depth > max_nesting) fail_too_deep();
    if (whole.nodes > max_nodes + static_cast<double>(model_.graph.nodes.size())) fail_too_many();
    model_.graph.nodes = expanded(model_.graph.nodes, {});
  }

 private:
  struct Extent {
    double nodes = 0;
    int depth = 0;
  };

  /// What the names within a function mean at one call.
  struct Frame {
    std::string prefix;
    std::unordered_map<std::string, std::string> parameters;
    std::vector<NodeAttribute> attributes;

    std::string operator()(const std::string& name) const {
      const auto found = parameters.find(name);
      return found != parameters.end() ? found->second : name.empty() ? name : prefix + name;
    }
  };

  static std::tuple<std::string, std::string, std::string> key_of(const Node& node) {
    return {node.domain, node.type, node.overload};
  }

  [[noreturn]] static void fail_too_many() {
    fail("the model's functions make more than {} nodes", max_nodes);
  }

  [[noreturn]] static void fail_too_deep() {
    fail("functions and graphs lie more than {} deep within each other", max_nesting);
  }

  const ModelFunction* callee(const Node& node) const {
    const auto found = functions_.find(key_of(node));
    return found == functions_.end() || stays_(node) ? nullptr : found->second;
  }

  Extent measure(const std::vector<Node>& nodes, int depth) {
    if (depth > max_nesting) fail_too_deep();
    Extent all{static_cast<double>(nodes.size())};
    const auto add = [&](const Extent& inner) {
      all = {all.nodes + inner.nodes, std::max(all.depth, inner.depth + 1)};
    };
    for (const Node& node : nodes) {
      for_each_subgraph(node, [&](const Graph& graph) { add(measure(graph.nodes, depth + 1)); });
      const ModelFunction* function = callee(node);
      if (function == nullptr) continue;
      if (extents_.try_emplace(function).second)
        extents_[function] = measure(function->nodes, depth + 1);
      const std::optional<Extent>& extent = extents_.at(function);
      if (!extent) fail("the function {} calls itself", node.type);
      add(*extent);
    }
    return all;
  }

  /// A graph that a call passes as an attribute may be used many times, which `measure` misses.
  std::vector<Node> expanded(const std::vector<Node>& nodes, const Frame& frame) {
    std::vector<Node> all;
    for (const Node& node : nodes) {
      if (!frame.prefix.empty() && ++made_ > max_nodes) fail_too_many();
      Node own = in_frame(node, frame);
      if (const ModelFunction* function = callee(node)) {
        std::ranges::move(body_of(*function, own), std::back_inserter(all));
      } else {
        all.push_back(std::move(own));
      }
    }
    return all;
  }

  Node in_frame(Node node, const Frame& frame) {
    for (std::vector<std::string>* names : {&node.inputs, &node.outputs}) {
      std::ranges::transform(*names, names->begin(), frame);
      drop_omitted(*names);
    }
    if (!node.name.empty()) node.name.insert(0, frame.prefix);
    for (NodeAttribute& attribute : std::exchange(node.attributes, {})) {
      if (!attribute.reference.empty()) {
        const auto given =
            std::ranges::find(frame.attributes, attribute.reference, &NodeAttribute::name);
        if (given == frame.attributes.end()) continue;
        if (std::holds_alternative<Subgraph>(given->value) && ++graphs_passed_ > max_nesting)
          fail("the model passes more than {} graphs to its functions", max_nesting);
        attribute = {attribute.name, given->value};
      } else if (auto* graph = std::get_if<Subgraph>(&attribute.value)) {
        *graph = std::make_shared<const Graph>(in_frame(**graph, frame));
      }
      node.attributes.push_back(std::move(attribute));
    }
    return node;
  }

  Graph in_frame(Graph graph, const Frame& frame) {
    for (std::vector<ValueInfo>* values : {&graph.inputs, &graph.outputs}) {
      for (ValueInfo& value : *values) value.name = frame(value.name);
    }
    for (StoredTensor& tensor : graph.initializers) tensor.name = frame(tensor.name);
    for (SparseTensor& tensor : graph.sparse_initializers)
      tensor.values.name = frame(tensor.values.name);
    graph.nodes = expanded(graph.nodes, frame);
    return graph;
  }

  std::vector<Node> body_of(const ModelFunction& function, const Node& call) {
    const Node& signature = function.signature;
    if (call.inputs.size() > signature.inputs.size() ||
        call.outputs.size() > signature.outputs.size())
      fail("a call of the function {} has more inputs or outputs than that", call.type);
    // Where both import a domain, ONNX has their versions mean the same.
    model_.opsets.insert(function.opsets.begin(), function.opsets.end());
    Frame frame{fmt::format("{}_{}/", call.type, ++calls_), {}, call.attributes};
    std::ranges::copy(signature.attributes, std::back_inserter(frame.attributes));
    for (std::size_t i = 0; i < signature.inputs.size(); ++i)
      frame.parameters[signature.inputs[i]] = i < call.inputs.size() ? call.inputs[i] : "";
    std::vector<Node> copies;
    for (std::size_t i = 0; i < call.outputs.size(); ++i) {
      if (!call.outputs[i].empty() &&
          !frame.parameters.emplace(signature.outputs[i], call.outputs[i]).second)
        copies.push_back({"Identity", {frame(signature.outputs[i])}, {call.outputs[i]}});
    }
    std::vector<Node> nodes = expanded(function.nodes, frame);
    std::ranges::move(copies, std::back_inserter(nodes));
    return nodes;
  }

  Model& model_;
  const std::function<bool(const Node&)>& stays_;
  std::map<std::tuple<std::string, std::string, std::string>, const ModelFunction*> functions_;
  /// Nothing while the function is being measured.
  std::map<const ModelFunction*, std::optional<Extent>> extents_;
  std::size_t calls_ = 0;
  double made_ = 0;
  int graphs_passed_ = 0;
};

}  // namespace

void inline_functions(Model& model, const std::function<bool(const Node&)>& stays) {
  if (!model.functions.empty()) Inliner(model, stays).run();
}

}  // namespace texc::onnx_io
