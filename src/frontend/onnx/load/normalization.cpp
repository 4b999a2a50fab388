// Norms.

#include "frontend/onnx/format/element_types.h"
#include "frontend/onnx/load/loaders.h"
#include "ops/types.h"

namespace texc::onnx_io {
namespace {

std::pair<std::string, Attribute> epsilon(const OnnxNode& node) {
  return {"epsilon", node.number("epsilon", 1e-5F)};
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
    const Tensor repeated = node.apply("broadcast_to", {column}, {{"shape", by_group}});
    inputs[i] = node.apply("reshape", {repeated}, {{"shape", Shape{x.shape()[1]}}});
  }
  return {normalized(node, "group_norm", inputs, x.dtype(), {{"groups", groups}}, 21)};
}

Tensors load_instance_norm(const OnnxNode& node) {
  return {node.apply("instance_norm", all_inputs(node), {epsilon(node)})};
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

}  // namespace

std::vector<OnnxLoader> normalization_loaders() {
  return {
      {"BatchNormalization", 7, load_batch_norm},
      {"GroupNormalization", 18, load_group_norm},
      {"InstanceNormalization", 1, load_instance_norm},
      {"LRN", 1, load_lrn},
      {"LayerNormalization", 17, load_layer_norm},
      {"LpNormalization", 1, load_lp_normalization},
      {"MeanVarianceNormalization", 9, load_mean_variance_norm},
      {"RMSNormalization", 23, load_rms_norm},
      // ONNX Runtime's name for the same, which it puts in ONNX's domain.
      {"SimplifiedLayerNormalization", 1, load_rms_norm},
  };
}

}  // namespace texc::onnx_io
