#pragma once

// A model of `float16` or `bfloat16` keeps `float32` between its nodes, as ONNX Runtime's CPU
// provider does. Models rely on that: a norm that is spelt out squares numbers above 256, which
// overflow `float16`. Only the model's outputs and its own Cast nodes round.

#include <functional>
#include <optional>
#include <vector>

#include "frontend/onnx/format/model.h"
#include "frontend/onnx/load/graph_value.h"

namespace texc::onnx_io {

/// A node's inputs, of which some may be left out.
using NodeInputs = std::vector<std::optional<Tensor>>;

/// The results of one of ONNX's own nodes. `load` runs on the declared types, which gives those of
/// the results, and again in `float32` if any is a half type.
std::vector<TensorValue> load_in_float32(
    const Node& node, const std::vector<const TensorValue*>& inputs,
    const std::function<std::vector<Tensor>(NodeInputs)>& load);

/// The inputs in their declared types. A null pointer is one that is left out.
NodeInputs declared_inputs(const std::vector<const TensorValue*>& inputs);

}  // namespace texc::onnx_io
