// Softmax, its relatives, and the losses on it.

#include "frontend/onnx/load/loaders.h"

namespace texc::onnx_io {
namespace {

/// Before opset 13, it runs over all dimensions from the axis on.
Load softmax(const char* op) {
  return [op](const OnnxNode& node) {
    const Tensor& x = node.input(0);
    const Integers axes = node.opset() < 13 ? dimensions_from(node.integer("axis", 1), x)
                                            : Integers{node.integer("axis", -1)};
    return Tensors{node.apply(op, {x}, {{"axis", axes}})};
  };
}

Tensors load_hardmax(const OnnxNode& node) {
  const Tensor& x = node.input(0);
  const bool is_flat = node.opset() < 13;
  const Tensor rows = is_flat ? node.apply("flatten", {x}, {{"axis", node.integer("axis", 1)}}) : x;
  const int d = is_flat ? 1 : ops::dimension(node.integer("axis", -1), x.rank());
  const Tensor first = node.apply("argmax", {rows}, {{"axis", d}});
  return {reshaped(node,
                   node.apply("one_hot", {first},
                              {{"classes", rows.shape()[d]}, {"axis", d}, {"dtype", x.dtype()}}),
                   x.shape())};
}

Load loss(const char* op) {
  return [op](const OnnxNode& node) {
    Attributes attributes{{"reduction", node.text("reduction", "mean")}};
    if (node.has("ignore_index"))
      attributes.emplace_back("ignore_index", node.integer("ignore_index"));
    Tensors results{node.apply(op, all_inputs(node), attributes)};
    if (op == std::string_view("cross_entropy"))
      results.push_back(node.apply("log_softmax", {node.input(0)}, {{"axis", 1}}));
    return results;
  };
}

}  // namespace

std::vector<OnnxLoader> softmax_loaders() {
  return {
      {"Hardmax", 1, load_hardmax},
      {"LogSoftmax", 1, softmax("log_softmax")},
      {"NegativeLogLikelihoodLoss", 12, loss("nll_loss")},
      {"Softmax", 1, softmax("softmax")},
      {"SoftmaxCrossEntropyLoss", 12, loss("cross_entropy")},
  };
}

}  // namespace texc::onnx_io
