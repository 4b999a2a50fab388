#pragma once

#include <memory>
#include <string>
#include <vector>

#include "frontend/onnx/format/model.h"
#include "texc/onnx.h"

namespace texc::onnx_io {

/// The newest version of ONNX's own operators whose meaning the loaders know.
inline constexpr int newest_opset = 29;

struct BoundLoader {
  std::shared_ptr<const OnnxLoader> entry;
  int opset;
  bool is_builtin;  ///< Whether it is texc's own, and not a host's.
};

/// The loader for each node. One error lists all nodes that have none.
std::vector<BoundLoader> loaders_for(const Model& model);

}  // namespace texc::onnx_io
