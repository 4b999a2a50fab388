// The fused norms and products that ONNX Runtime's tools put into a model. They are loaded as the
// plain steps that they stand for.

#include <algorithm>

#include "frontend/onnx/load/loaders.h"
#include "ops/types.h"

namespace texc::onnx_io {
namespace {

std::pair<std::string, Attribute> epsilon(const OnnxNode& node) {
  return {"epsilon", node.number("epsilon", 1e-12F)};
}

/// The last result is the sum. The two before it are moments that only training needs.
Load skip_norm(bool is_simplified) {
  return [=](const OnnxNode& node) {
    const std::size_t bias = is_simplified ? 3 : 4;
    Tensor total =
        node.has_input(bias) ? node.apply("add", {node.input(0), node.input(bias)}) : node.input(0);
    total = node.apply("add", stretched(node, {total, node.input(1)}));
    Tensors inputs{total, node.input(2)};
    if (!is_simplified && node.has_input(3)) inputs.push_back(node.input(3));
    const Attributes over_rows{{"axis", -1}, {"keepdims", true}};
    const Tensor wide = cast_to(node, total, Float32);
    const Tensor mean = node.apply("reduce_mean", {wide}, over_rows);
    const Tensor centred = is_simplified ? wide : node.apply("subtract", {wide, mean});
    const Tensor variance =
        node.apply("reduce_mean", {node.apply("multiply", {centred, centred})}, over_rows);
    const Tensor factor = node.apply(
        "rsqrt",
        {node.apply("add", {variance, filled(node, {}, node.number("epsilon", 1e-12F), Float32)})});
    return Tensors{node.apply(is_simplified ? "rms_norm" : "layer_norm", inputs, {epsilon(node)}),
                   mean, factor, total};
  };
}

Tensors load_embed_layer_norm(const OnnxNode& node) {
  ignore_attribute(node, "mask_index_type");
  const Tensor& ids = node.input(0);
  ops::expect_rank(ids, 2);
  const Tensor positions =
      node.has_input(8) ? node.input(8) : node.apply("range", {}, {{"length", ids.shape()[1]}});
  Tensor total =
      node.apply("add", stretched(node, {node.apply("gather", {node.input(2), ids}),
                                         node.apply("gather", {node.input(3), positions})}));
  if (node.has_input(1))
    total = node.apply(
        "add", stretched(node, {total, node.apply("gather", {node.input(4), node.input(1)})}));
  const Axis k = axis(ids.shape()[1], "k");
  const Tensor lengths = ops::tabulate({ids.shape()[0]}, node.name(1), [&](const Indices& at) {
    return node.has_input(7) ? cast(sum(node.input(7)(at[0], k) == 1, k), Int32)
                             : constant(0, Int32);
  });
  return {node.apply("layer_norm", {total, node.input(5), node.input(6)}, {epsilon(node)}), lengths,
          total};
}

Tensors load_fused_matmul(const OnnxNode& node) {
  Tensors operands;
  for (const char side : {'A', 'B'}) {
    const Tensor& x = node.input(operands.size());
    Integers order = ops::axis_range(0, x.rank());
    if (node.integer(std::string("transBatch") + side, 0) != 0 && x.rank() > 2)
      std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
    if (node.integer(std::string("trans") + side, 0) != 0 && x.rank() > 1)
      std::swap(order.end()[-2], order.back());
    operands.push_back(transposed(node, x, order));
  }
  const Tensor product = node.apply("matmul", stretched(node, operands, 2));
  return {node.apply("multiply",
                     {product, filled(node, {}, node.number("alpha", 1), product.dtype())})};
}

}  // namespace

std::vector<OnnxLoader> microsoft_layer_loaders() {
  return {
      {"com.microsoft.EmbedLayerNormalization", 1, load_embed_layer_norm},
      {"com.microsoft.FusedMatMul", 1, load_fused_matmul},
      {"com.microsoft.SkipLayerNormalization", 1, skip_norm(false)},
      {"com.microsoft.SkipSimplifiedLayerNormalization", 1, skip_norm(true)},
  };
}

}  // namespace texc::onnx_io
