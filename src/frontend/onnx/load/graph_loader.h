#pragma once

// Loads a graph and those within it: each node in turn, through its loader.

#include <functional>
#include <string>
#include <unordered_map>

#include "frontend/onnx/format/tensor_reader.h"
#include "frontend/onnx/load/graph_value.h"
#include "frontend/onnx/load/shape_arithmetic.h"

namespace texc::onnx_io {

class GraphLoader {
 public:
  using Scope = std::unordered_map<std::string, GraphValue>;

  GraphLoader(const Opsets& opsets, TensorReader& tensors, ShapeArithmetic arithmetic)
      : opsets_(opsets), tensors_(tensors), arithmetic_(std::move(arithmetic)) {}

  /// The outputs of a graph, given its inputs and its initializers.
  GraphValues load(const Graph& graph, Scope given);
  /// The same for a subgraph of the node that is being loaded, given its inputs in order.
  GraphValues call(const Graph& graph, const GraphValues& arguments);
  /// The same for one step of a loop, whose number is in the `int64` scalar `step`.
  GraphValues call_in_step(const Graph& graph, const GraphValues& arguments, const Tensor& step);

  TensorReader& tensors() { return tensors_; }
  ShapeArithmetic& arithmetic() { return arithmetic_; }

  /// A seed that differs from node to node and from step to step. Without a number of the node's
  /// own it comes from `seed_input`, which the program then has among its inputs.
  Expr seed_for(const Node& node, std::optional<double> own);
  const std::optional<Tensor>& seed_input() const { return seed_input_; }

 private:
  GraphValues load_node(const Node& node);
  const GraphValue& value(const std::string& name) const;

  const Opsets& opsets_;
  TensorReader& tensors_;
  ShapeArithmetic arithmetic_;
  std::vector<Scope> scopes_;                             ///< The outermost first.
  std::unordered_map<const Graph*, Scope> initializers_;  ///< Of subgraphs, which loops load again.
  std::size_t inner_nodes_ = 0;
  std::vector<Tensor> steps_;
  std::optional<Tensor> seed_input_;
};

/// The values of a graph's initializers.
GraphLoader::Scope read_initializers(const Graph& graph, TensorReader& reader);

/// The tensor that a value is. `role` names it in the error if it is none.
const TensorValue& tensor_in(const GraphValue& value, std::string_view role);

}  // namespace texc::onnx_io
