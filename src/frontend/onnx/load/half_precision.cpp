#include "frontend/onnx/load/half_precision.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "frontend/onnx/load/node_stages.h"
#include "ir/reduction.h"
#include "texc/ops.h"

namespace texc::onnx_io {
namespace {

/// Nodes that cannot round. They leave narrow data narrow, so weights and tables stay small.
constexpr auto exact_nodes = std::to_array<std::string_view>(
    {"Cast", "CastLike", "Concat", "Expand", "Flatten", "Gather", "GatherElements", "GatherND",
     "Reshape", "Slice", "Split", "Squeeze", "TensorScatter", "Tile", "Transpose", "Trilu",
     "Unsqueeze"});
/// Nodes that widen each operand as they read it, so that one wide input is enough.
constexpr auto contractions =
    std::to_array<std::string_view>({"Conv", "ConvTranspose", "Einsum", "Gemm", "MatMul"});

bool is_narrow(const Tensor& tensor) {
  return ir::accumulator_type(tensor.dtype()) != tensor.dtype();
}

Tensor converted(const Tensor& tensor, DType dtype) {
  // A number stays one, for the loaders and the rewrites that look for constants.
  if (const std::optional<double> number = number_in(tensor))
    return ops::filled(tensor.shape(), constant(*number, dtype), tensor.name());
  return apply_operator("cast", {tensor}, {{"dtype", dtype}}, {tensor.name()}).front();
}

/// Nothing if they would be the declared ones.
std::optional<NodeInputs> wide_inputs(const Node& node,
                                      const std::vector<const TensorValue*>& inputs) {
  if (node.type == "BitCast") return std::nullopt;
  NodeInputs tensors = declared_inputs(inputs);
  // The second input of CastLike only names a type.
  const std::size_t count = node.type == "CastLike" ? 1 : inputs.size();
  bool any_wide = false;
  for (std::size_t i = 0; i < count; ++i) {
    if (inputs[i] == nullptr || !inputs[i]->wide) continue;
    tensors[i] = inputs[i]->wide;
    any_wide = true;
  }
  if (!any_wide && std::ranges::count(exact_nodes, node.type) > 0) return std::nullopt;

  const bool one_is_enough = std::ranges::count(contractions, node.type) > 0;
  for (std::size_t i = 0; i < count && !(any_wide && one_is_enough); ++i) {
    std::optional<Tensor>& tensor = tensors[i];
    if (!tensor || !is_narrow(*tensor)) continue;
    tensor = converted(*tensor, Float32);
    any_wide = true;
  }
  return any_wide ? std::optional(tensors) : std::nullopt;
}

}  // namespace

NodeInputs declared_inputs(const std::vector<const TensorValue*>& inputs) {
  NodeInputs tensors;
  for (const TensorValue* input : inputs) {
    tensors.push_back(input != nullptr ? std::optional(input->declared) : std::nullopt);
  }
  return tensors;
}

std::vector<TensorValue> load_in_float32(
    const Node& node, const std::vector<const TensorValue*>& inputs,
    const std::function<std::vector<Tensor>(NodeInputs)>& load) {
  const std::vector<Tensor> declared = load(declared_inputs(inputs));
  const std::optional<NodeInputs> widened = wide_inputs(node, inputs);
  const std::vector<Tensor> computed = widened ? load(*widened) : declared;

  const bool is_exact = std::ranges::count(exact_nodes, node.type) > 0;
  std::vector<TensorValue> results;
  for (std::size_t i = 0; i < declared.size(); ++i) {
    // Identity, a cast to the same type and their like hand an input on.
    const auto source = std::ranges::find_if(inputs, [&](const TensorValue* input) {
      return input != nullptr && input->declared.same_as(declared[i]);
    });
    if (source != inputs.end()) {
      results.push_back(**source);
    } else if (is_exact && node.type != "Cast" && node.type != "CastLike" && inputs[0]->bits > 0) {
      results.push_back({declared[i], {}, inputs[0]->bits});
    } else if (computed[i].dtype() == declared[i].dtype()) {
      results.push_back({computed[i]});
    } else {
      results.push_back({converted(computed[i], declared[i].dtype()), computed[i]});
    }
  }
  return results;
}

}  // namespace texc::onnx_io
