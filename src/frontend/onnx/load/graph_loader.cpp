#include "frontend/onnx/load/graph_loader.h"

#include <bit>
#include <ranges>

#include "base/diagnostics.h"
#include "frontend/onnx/format/element_types.h"
#include "frontend/onnx/format/node_order.h"
#include "frontend/onnx/load/constants.h"
#include "frontend/onnx/load/half_precision.h"
#include "frontend/onnx/load/node_reading.h"
#include "frontend/onnx/load/registry.h"
#include "frontend/onnx/load/shape_limits.h"
#include "texc/maths.h"

namespace texc::onnx_io {
namespace {

/// Loops that are written out load their nodes again in each step.
constexpr std::size_t max_inner_nodes = 50'000;

/// Holds an item at the end of a list while it lives.
template <typename T>
class Pushed {
 public:
  Pushed(std::vector<T>& list, T item) : list_(list) { list.push_back(std::move(item)); }
  ~Pushed() { list_.pop_back(); }
  Pushed(const Pushed&) = delete;
  Pushed& operator=(const Pushed&) = delete;

 private:
  std::vector<T>& list_;
};

void define(GraphLoader::Scope& scope, const std::string& name, GraphValue value) {
  if (const auto* tensor = std::get_if<TensorValue>(&value)) expect_workable(tensor->declared);
  if (!scope.emplace(name, std::move(value)).second) fail("the value \"{}\" is given twice", name);
}

std::vector<const Node*> all_nodes_in_order(const Graph& graph) {
  std::vector<std::string> values;
  for (const Node& node : graph.nodes)
    values.insert(values.end(), node.outputs.begin(), node.outputs.end());
  return nodes_behind(values, graph.nodes);
}

}  // namespace

GraphValues GraphLoader::load(const Graph& graph, Scope given) {
  const Pushed scope(scopes_, std::move(given));
  for (const Node* node : all_nodes_in_order(graph)) {
    try {
      const GraphValues results = load_node(*node);
      if (results.size() < node->outputs.size())
        fail("it has {} outputs, but only {} supported", node->outputs.size(),
             counted(results.size(), "is", "are"));
      for (std::size_t i = 0; i < node->outputs.size(); ++i) {
        if (!node->outputs[i].empty()) define(scopes_.back(), node->outputs[i], results[i]);
      }
    } catch (const Error& error) {
      throw Error(fmt::format("cannot load {}: {}", describe(*node), error.message()), error.note(),
                  error.location());
    }
  }
  GraphValues outputs;
  for (const ValueInfo& output : graph.outputs) outputs.push_back(value(output.name));
  return outputs;
}

GraphValues GraphLoader::call(const Graph& graph, const GraphValues& arguments) {
  inner_nodes_ += graph.nodes.size() + 1;
  if (inner_nodes_ > max_inner_nodes)
    fail("the model's subgraphs make more than {} nodes", max_inner_nodes);
  if (graph.inputs.size() != arguments.size())
    fail("its graph has {}, but is given {}", counted(graph.inputs.size(), "input", "inputs"),
         arguments.size());
  if (!initializers_.contains(&graph))
    initializers_.emplace(&graph, read_initializers(graph, tensors_));
  Scope given = initializers_.at(&graph);
  for (std::size_t i = 0; i < arguments.size(); ++i)
    define(given, graph.inputs[i].name, arguments[i]);
  return load(graph, std::move(given));
}

GraphValues GraphLoader::call_in_step(const Graph& graph, const GraphValues& arguments,
                                      const Tensor& step) {
  const Pushed present(steps_, step);
  return call(graph, arguments);
}

Expr GraphLoader::seed_for(const Node& node, std::optional<double> own) {
  if (!own && !seed_input_) seed_input_ = placeholder({}, Int64, random_seed_input);
  std::uint64_t name = 0;
  for (const char c : node.outputs.empty() ? "" : node.outputs.front())
    name = name * 131 + static_cast<unsigned char>(c);
  Expr seed = own ? constant(std::bit_cast<std::uint64_t>(*own), UInt64)
                  : random_bits(seed_input_.value()(), name);
  for (const Tensor& step : steps_) seed = random_bits(seed, step());
  return seed;
}

GraphValues GraphLoader::load_node(const Node& node) {
  GraphValues values;
  std::vector<const TensorValue*> tensors;
  for (const std::string& name : node.inputs)
    values.push_back(name.empty() ? GraphValue() : value(name));
  for (const GraphValue& each : values) tensors.push_back(std::get_if<TensorValue>(&each));
  const BoundLoader loader = loader_for(node, opsets_);
  if (loader.structure != nullptr) {
    NodeReading reading{node, loader.opset, declared_inputs(tensors), values, *this};
    reading.seen_inputs.flip();  // All count as seen: it reads them from `values`.
    GraphValues results = loader.structure(OnnxNode(reading));
    reading.expect_all_seen();
    return results;
  }

  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!node.inputs[i].empty()) tensor_in(values[i], fmt::format("\"{}\"", node.inputs[i]));
  }
  int bits = 0;
  const auto load_with = [&](NodeInputs inputs) {
    NodeReading reading{node, loader.opset, std::move(inputs), values, *this};
    std::vector<Tensor> results = loader.entry->load(OnnxNode(reading));
    reading.expect_all_seen();
    bits = reading.result_bits;
    return results;
  };
  std::vector<TensorValue> results;
  if (loader.is_builtin) {
    results = load_in_float32(node, tensors, load_with);
  } else {
    for (const Tensor& result : load_with(declared_inputs(tensors))) results.push_back({result});
  }
  if (bits > 0 && !results.empty()) results.front().bits = bits;
  return {results.begin(), results.end()};
}

const GraphValue& GraphLoader::value(const std::string& name) const {
  for (const Scope& scope : std::views::reverse(scopes_)) {
    if (const auto found = scope.find(name); found != scope.end()) return found->second;
  }
  fail("no node, input or initializer gives the value \"{}\"", name);
}

GraphLoader::Scope read_initializers(const Graph& graph, TensorReader& reader) {
  GraphLoader::Scope scope;
  for (const StoredTensor& stored : graph.initializers) {
    define(scope, stored.name,
           TensorValue{constant_tensor(reader.read(stored, stored.name), stored.name),
                       {},
                       narrow_bits_of(stored.element_type)});
  }
  for (const SparseTensor& sparse : graph.sparse_initializers)
    define(scope, sparse.values.name,
           TensorValue{constant_tensor(sparse, reader, sparse.values.name)});
  return scope;
}

const TensorValue& tensor_in(const GraphValue& value, std::string_view role) {
  const auto* tensor = std::get_if<TensorValue>(&value);
  if (tensor == nullptr)
    fail("{} must be a tensor, but is {}", role,
         std::holds_alternative<Sequence>(value) ? "a sequence" : "absent");
  return *tensor;
}

}  // namespace texc::onnx_io
