// Contractions, softmax and norms.

#include <cmath>

#include "frontend/onnx/format/element_types.h"
#include "frontend/onnx/load/loaders.h"
#include "ops/types.h"

namespace texc::onnx_io {
namespace {

Integers dimensions_from(std::int64_t axis, const Tensor& x) {
  return ops::axis_range(ops::dimension(axis, x.rank()), x.rank());
}

std::pair<std::string, Attribute> epsilon(const OnnxNode& node) {
  return {"epsilon", node.number("epsilon", 1e-5F)};
}

/// Gemm for an `a` that is not a matrix: its leading dimensions become the rows of one.
Tensor gemm_of_rows(const OnnxNode& node, Tensors inputs, bool transpose_a,
                    const Attributes& attributes) {
  Tensor& a = inputs[0];
  ops::expect_rank_at_least(a, 1);
  ops::expect_rank(inputs[1], 2);
  if (transpose_a && a.rank() > 1) {
    Integers order = dimensions_from(0, a);
    std::swap(order.end()[-2], order.back());
    a = node.apply("transpose", {a}, {{"perm", order}});
  }
  const Expr& columns = inputs[1].shape()[node.integer("transB", 0) != 0 ? 0 : 1];
  const Shape shape = ops::with(a.shape(), a.rank() - 1, columns);
  if (inputs.size() > 2) inputs[2] = node.apply("broadcast_to", {inputs[2]}, {{"shape", shape}});
  for (std::size_t i = 0; i < inputs.size(); i += 2) {
    inputs[i] = node.apply("flatten", {inputs[i]}, {{"axis", -1}});
  }
  return node.apply("reshape", {node.apply("gemm", inputs, attributes)}, {{"shape", shape}});
}

Tensors load_gemm(const OnnxNode& node) {
  Tensors inputs{node.input(0), node.input(1)};
  if (node.has_input(2) && node.number("beta", 1) != 0) inputs.push_back(node.input(2));
  Attributes attributes{{"transpose_b", node.integer("transB", 0) != 0}};
  for (const char* name : {"alpha", "beta"}) {
    // A whole factor keeps a product of integers exact.
    const double factor = node.number(name, 1);
    const bool whole = is_integer(inputs[0].dtype()) && factor == std::trunc(factor);
    attributes.emplace_back(name, whole ? constant(factor, inputs[0].dtype()) : Expr(factor));
  }
  const bool transpose_a = node.integer("transA", 0) != 0;
  if (inputs[0].rank() != 2) return {gemm_of_rows(node, inputs, transpose_a, attributes)};
  attributes.emplace_back("transpose_a", transpose_a);
  return {node.apply("gemm", inputs, attributes)};
}

Tensors load_einsum(const OnnxNode& node) {
  return {node.apply("einsum", all_inputs(node), {{"equation", node.text("equation")}})};
}

/// Before opset 13, it runs over all dimensions from the axis on.
Load softmax(const char* op) {
  return [op](const OnnxNode& node) {
    const Tensor& x = node.input(0);
    const Integers axes = node.opset() < 13 ? dimensions_from(node.integer("axis", 1), x)
                                            : Integers{node.integer("axis", -1)};
    return Tensors{node.apply(op, {x}, {{"axis", axes}})};
  };
}

struct Moments {
  Tensor mean;
  Tensor variance;
};

/// They keep the dimensions of `x`, and are at least `float32`.
Moments moments_of(const OnnxNode& node, const Tensor& x, const Integers& axes) {
  const Attributes over{{"axis", axes}, {"keepdims", true}};
  const Tensor wide = cast_to(node, x, ir::accumulator_type(x.dtype()));
  // A second pass takes off the first one's rounding, so that the mean of flat data is exact.
  const Tensor rough = node.apply("reduce_mean", {wide}, over);
  const Tensor drift = node.apply("reduce_mean", {node.apply("subtract", {wide, rough})}, over);
  const Tensor mean = node.apply("add", {rough, drift});
  const Tensor centered = node.apply("subtract", {wide, mean});
  return {mean, node.apply("reduce_mean", {node.apply("multiply", {centered, centered})}, over)};
}

/// Normalises by the batch's own moments, and blends those into the running ones.
Tensors training_batch_norm(const OnnxNode& node, Tensors inputs, double momentum) {
  ops::expect_rank_at_least(inputs[0], 2);
  Integers axes = dimensions_from(1, inputs[0]);
  axes.front() = 0;
  const auto [mean, variance] = moments_of(node, inputs[0], axes);
  Tensors results;
  for (const Tensor& moment : {mean, variance}) {
    Tensor& running = inputs[3 + results.size()];
    const Tensor current = node.apply("squeeze", {moment}, {{"axis", axes}});
    const auto part = [&](const Tensor& x, double share) {
      return node.apply("multiply", {x, filled(node, {}, share, current.dtype())});
    };
    const Tensor blend = node.apply("add", {part(running, momentum), part(current, 1 - momentum)});
    results.push_back(cast_to(node, blend, running.dtype()));
    running = current;
  }
  return {node.apply("batch_norm", inputs, {epsilon(node)}), results[0], results[1]};
}

Tensors load_batch_norm(const OnnxNode& node) {
  Tensors inputs;
  for (std::size_t i = 0; i < 5; ++i) inputs.push_back(node.input(i));
  const Shape& shape = node.input(0).shape();
  const double momentum = node.number("momentum", 0.9F);
  const bool trains =
      node.opset() < 14 ? node.output_count() > 1 : node.integer("training_mode", 0) != 0;
  // In these two forms, each element of a sample has moments of its own.
  const bool by_element =
      (node.opset() < 9 && node.integer("spatial", 1) == 0) || shape.size() == 1;
  if (by_element) {
    for (Tensor& input : inputs) input = node.apply("reshape", {input}, {{"shape", -1}});
    inputs[0] = node.apply("flatten", {node.input(0)});
  }
  Tensors results = trains ? training_batch_norm(node, inputs, momentum)
                           : Tensors{node.apply("batch_norm", inputs, {epsilon(node)})};
  for (std::size_t i = 0; by_element && i < results.size(); ++i) {
    results[i] =
        node.apply("reshape", {results[i]}, {{"shape", i == 0 ? shape : node.input(3).shape()}});
  }
  return results;
}

/// The type of the moments, which the operator lets a node choose from opset `since` on. The
/// library computes them in `float32` at least.
DType stash_type(const OnnxNode& node, int since = 1) {
  return dtype_for(integer_since(node, "stash_type", since, element_type_of(Float32)),
                   "stash_type");
}

/// A norm of the library, computed in `float64` where the node asks for that.
Tensor normalized(const OnnxNode& node, const char* op, Tensors inputs, DType result,
                  Attributes attributes, int stash_since = 1) {
  ops::expect_float(inputs[0]);
  const bool is_wide = stash_type(node, stash_since) == Float64;
  if (is_wide || result != inputs[0].dtype()) {
    inputs[0] = cast_to(node, inputs[0], is_wide ? Float64 : ops::common_type(inputs));
  }
  attributes.push_back(epsilon(node));
  return cast_to(node, node.apply(op, inputs, attributes), result);
}

Tensors load_layer_norm(const OnnxNode& node) {
  const Tensor& x = node.input(0);
  const std::int64_t axis = node.integer("axis", -1);
  const Tensor y = normalized(node, "layer_norm", all_inputs(node), x.dtype(), {{"axis", axis}});
  if (node.output_count() < 2) return {y};
  const auto [mean, variance] = moments_of(node, x, dimensions_from(axis, x));
  const Tensor floor = filled(node, {}, node.number("epsilon", 1e-5F), variance.dtype());
  const Tensor factor = node.apply("rsqrt", {node.apply("add", {variance, floor})});
  return {y, cast_to(node, mean, stash_type(node)), cast_to(node, factor, stash_type(node))};
}

Tensors load_rms_norm(const OnnxNode& node) {
  return {normalized(node, "rms_norm", all_inputs(node), node.input(1).dtype(),
                     {{"axis", node.integer("axis", -1)}})};
}

Tensors load_group_norm(const OnnxNode& node) {
  const std::int64_t groups = node.integer("num_groups");
  Tensors inputs = all_inputs(node);
  const Tensor& x = node.input(0);
  ops::expect_rank_at_least(x, 2);
  // Before opset 21, the channels of a group share their scale and bias.
  for (std::size_t i = 1; node.opset() < 21 && i < inputs.size(); ++i) {
    const Tensor column = node.apply("reshape", {inputs[i]}, {{"shape", Shape{groups, 1}}});
    const Shape by_group{groups, floordiv(x.shape()[1], groups)};
    const Tensor spread = node.apply("broadcast_to", {column}, {{"shape", by_group}});
    inputs[i] = node.apply("reshape", {spread}, {{"shape", Shape{x.shape()[1]}}});
  }
  return {normalized(node, "group_norm", inputs, x.dtype(), {{"groups", groups}}, 21)};
}

Tensors load_instance_norm(const OnnxNode& node) {
  return {node.apply("instance_norm", all_inputs(node), {epsilon(node)})};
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

Tensors load_lp_normalization(const OnnxNode& node) {
  const Tensor& x = node.input(0);
  ops::expect_float(x);
  const std::int64_t p = node.integer("p", 2);
  if (p != 1 && p != 2) fail("p must be 1 or 2, but is {}", p);
  const Tensor terms = p == 1 ? node.apply("abs", {x}) : node.apply("multiply", {x, x});
  const Tensor totals =
      node.apply("reduce_sum", {terms}, {{"axis", node.integer("axis", -1)}, {"keepdims", true}});
  return {ops::tabulate(x.shape(), node.name(), [&](const Indices& at) {
    const Expr total = ops::read_broadcast(totals, at);
    return select(total == 0, 0, x(at) / (p == 1 ? total : sqrt(total)));
  })};
}

Tensors load_mean_variance_norm(const OnnxNode& node) {
  const Tensor& x = node.input(0);
  const Moments moments =
      moments_of(node, x, node.has("axes") ? node.integers("axes") : Integers{0, 2, 3});
  return {ops::tabulate(x.shape(), node.name(), [&](const Indices& at) {
    return cast((x(at) - ops::read_broadcast(moments.mean, at)) /
                    (sqrt(ops::read_broadcast(moments.variance, at)) + 1e-9),
                x.dtype());
  })};
}

Tensors load_lrn(const OnnxNode& node) {
  return {node.apply("local_response_norm", {node.input(0)},
                     {{"size", node.integer("size")},
                      {"alpha", node.number("alpha", 1e-4F)},
                      {"beta", node.number("beta", 0.75)},
                      {"bias", node.number("bias", 1)}})};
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

Tensors load_grouped_matmul(const OnnxNode& node) {
  const Tensor& x = node.input(0);
  const Tensor& groups = node.input(2);
  for (const Tensor& matrix : {x, groups}) ops::expect_rank(matrix, 2);
  const Tensor weights =
      node.integer("transB", 0) != 0 ? transposed(node, node.input(1), {0, 2, 1}) : node.input(1);
  const Tensor rows = reshaped(node, x, {x.shape()[0], 1, 1, x.shape()[1]});
  const Tensor products = node.apply("matmul", {rows, node.apply("gather", {weights, groups})});
  const Tensor y = node.apply("squeeze", {products}, {{"axis", 2}});
  return {node.has_input(3) ? node.apply("add", {y, node.apply("gather", {node.input(3), groups})})
                            : y};
}

}  // namespace

std::vector<OnnxLoader> layer_loaders() {
  return {
      {"BatchNormalization", 7, load_batch_norm},
      {"Det", 11, as_operator("det")},
      {"Einsum", 12, load_einsum},
      {"Gemm", 1, load_gemm},
      {"GroupNormalization", 18, load_group_norm},
      {"GroupedMatMul", 29, load_grouped_matmul},
      {"Hardmax", 1, load_hardmax},
      {"InstanceNormalization", 1, load_instance_norm},
      {"LRN", 1, load_lrn},
      {"LayerNormalization", 17, load_layer_norm},
      {"LogSoftmax", 1, softmax("log_softmax")},
      {"LpNormalization", 1, load_lp_normalization},
      {"MatMul", 1, broadcasting("matmul", 2)},
      {"MeanVarianceNormalization", 9, load_mean_variance_norm},
      {"NegativeLogLikelihoodLoss", 12, loss("nll_loss")},
      {"RMSNormalization", 23, load_rms_norm},
      // ONNX Runtime's name for the same, which it puts in ONNX's domain.
      {"SimplifiedLayerNormalization", 1, load_rms_norm},
      {"Softmax", 1, softmax("softmax")},
      {"SoftmaxCrossEntropyLoss", 12, loss("cross_entropy")},
  };
}

}  // namespace texc::onnx_io
