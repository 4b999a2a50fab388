#pragma once

#include <optional>
#include <vector>

#include "frontend/onnx/load/graph_loader.h"
#include "texc/onnx.h"

namespace texc::onnx_io {

/// What stands behind an `OnnxNode`.
struct NodeReading {
  const Node& node;
  int opset;
  /// The inputs that are tensors, in the type in which to compute.
  std::vector<std::optional<Tensor>> inputs;
  /// All inputs, as the graph has them.
  const GraphValues& values;
  GraphLoader& graph;

  /// A loader that makes integers of 2 or 4 bits says so here.
  int result_bits = 0;

  /// What the loader has asked about.
  std::vector<bool> seen_inputs = std::vector<bool>(inputs.size());
  std::vector<bool> seen_attributes = std::vector<bool>(node.attributes.size());

  /// The bits of an input that is such an integer, or else 0.
  int bits_of(std::size_t input) const;
  const Graph& subgraph(std::string_view attribute);

  /// Throws if the node has an input or an attribute that its loader does not know.
  void expect_all_seen() const;
};

}  // namespace texc::onnx_io
