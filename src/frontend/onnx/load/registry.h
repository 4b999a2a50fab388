#pragma once

#include <memory>
#include <string>
#include <vector>

#include "frontend/onnx/format/model.h"
#include "frontend/onnx/load/graph_value.h"
#include "texc/onnx.h"

namespace texc::onnx_io {

/// The newest version of ONNX's own operators whose meaning the loaders know.
inline constexpr int newest_opset = 29;

struct BoundLoader {
  std::shared_ptr<const OnnxLoader> entry;
  int opset;
  bool is_builtin;  ///< Whether it is texc's own, and not a host's.
  /// In place of `entry`, for a node that has subgraphs or that takes more than tensors.
  GraphValues (*structure)(const OnnxNode&) = nullptr;
  int since = 1;

  bool exists() const { return entry != nullptr || structure != nullptr; }
};

BoundLoader loader_for(const Node& node, const Opsets& opsets);

/// The model with its functions written out. One error lists all its nodes that have no loader.
Model with_loaders(Model model);

}  // namespace texc::onnx_io
