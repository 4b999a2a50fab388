#pragma once

#include <functional>

#include "frontend/onnx/format/model.h"

namespace texc::onnx_io {

/// Puts the nodes of the model's functions in place of their calls, but for the calls that `stay`.
/// Their values are named after the call. A function that calls itself is an error, as are calls
/// that lie too deep or that make too many nodes.
void inline_functions(Model& model, const std::function<bool(const Node&)>& stays);

}  // namespace texc::onnx_io
