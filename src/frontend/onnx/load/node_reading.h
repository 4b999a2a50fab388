#pragma once

#include <optional>
#include <vector>

#include "frontend/onnx/format/tensor_reader.h"
#include "frontend/onnx/load/shape_arithmetic.h"
#include "texc/onnx.h"

namespace texc::onnx_io {

/// What stands behind an `OnnxNode`.
struct NodeReading {
  const Node& node;
  int opset;
  std::vector<std::optional<Tensor>> inputs;
  ShapeArithmetic& arithmetic;
  TensorReader& tensors;

  /// What the loader has asked about.
  std::vector<bool> seen_inputs = std::vector<bool>(inputs.size());
  std::vector<bool> seen_attributes = std::vector<bool>(node.attributes.size());

  /// Throws if the node has an input or an attribute that its loader does not know.
  void expect_all_seen() const;
};

}  // namespace texc::onnx_io
