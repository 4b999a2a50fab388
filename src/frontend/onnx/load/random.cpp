// The random operators. Each element is a pure function of the node's seed and its position.

#include "frontend/onnx/load/loaders.h"
#include "frontend/onnx/load/node_reading.h"
#include "ops/types.h"

namespace texc::onnx_io {
namespace {

Tensor drawn(const OnnxNode& node, const char* op, const Shape& shape,
             std::optional<double> own_seed) {
  const Expr seed = node.reading().graph.seed_for(node.reading().node, own_seed);
  return node.apply(op, {ops::filled({}, seed, node.name() + "_seed")}, {{"shape", shape}});
}

Tensor drawn(const OnnxNode& node, const char* op, const Shape& shape) {
  return drawn(node, op, shape,
               node.has("seed") ? std::optional(node.number("seed")) : std::nullopt);
}

Load distribution(bool is_normal, bool is_like_input) {
  return [=](const OnnxNode& node) {
    const Integers listed = is_like_input ? Integers() : node.integers("shape");
    const Shape shape = is_like_input ? node.input(0).shape() : Shape(listed.begin(), listed.end());
    const DType dtype =
        type_attribute(node, "dtype", is_like_input ? node.input(0).dtype() : Float32);
    const double offset = node.number(is_normal ? "mean" : "low", 0);
    const double scale = is_normal ? node.number("scale", 1) : node.number("high", 1) - offset;
    const Tensor standard = drawn(node, is_normal ? "random_normal" : "random_uniform", shape);
    return Tensors{ops::tabulate(shape, node.name(), [&](const Indices& at) {
      return cast(standard(at) * scale + offset, dtype);
    })};
  };
}

Tensors load_bernoulli(const OnnxNode& node) {
  const Tensor& p = node.input(0);
  return {cast_to(node, node.apply("less", {drawn(node, "random_uniform", p.shape()), p}),
                  type_attribute(node, "dtype", p.dtype()))};
}

Tensors load_multinomial(const OnnxNode& node) {
  const Tensor& logits = node.input(0);
  ops::expect_rank(logits, 2);
  const Tensor totals =
      node.apply("cumsum", {node.apply("softmax", {cast_to(node, logits, Float64)})});
  const Tensor draws =
      drawn(node, "random_uniform", {logits.shape()[0], node.integer("sample_size", 1)});
  const Tensor places =
      node.apply("searchsorted", {totals, cast_to(node, draws, Float64)}, {{"right", true}});
  return {cast_to(node, places, type_attribute(node, "dtype", Int32))};
}

Tensors load_dropout(const OnnxNode& node) {
  const Tensor& x = node.input(0);
  const bool has_inputs = node.opset() >= 12;
  const bool has_seed = has_since(node, "seed", 12);
  if (!has_inputs) ignore_attribute(node, "ratio");  // Such a node never trains.
  const Expr ratio =
      has_inputs && node.has_input(1) ? only_element(node, 1) : constant(0.5, Float32);
  const Expr trains = has_inputs && node.has_input(2) ? only_element(node, 2) : Expr(false);
  if (ir::is_const(trains, 0) || (ir::is_const(ratio) && ratio->float_value() == 0))
    return {x, filled(node, x.shape(), 1, node.opset() < 10 ? x.dtype() : Bool)};

  const Tensor draws =
      drawn(node, "random_uniform", x.shape(),
            has_seed ? std::optional(static_cast<double>(node.integer("seed"))) : std::nullopt);
  const Expr rate = select(trains, ops::widened(ratio, x.dtype()), 0);
  const Tensor stays =
      ops::tabulate(x.shape(), node.name(1), [&](const Indices& at) { return draws(at) >= rate; });
  return {ops::tabulate(x.shape(), node.name(),
                        [&](const Indices& at) {
                          return cast(select(stays(at), x(at) / (1 - rate), 0), x.dtype());
                        }),
          stays};
}

}  // namespace

std::vector<OnnxLoader> random_loaders() {
  return {
      {"Bernoulli", 15, load_bernoulli},
      {"Dropout", 7, load_dropout},
      {"Multinomial", 7, load_multinomial},
      {"RandomNormal", 1, distribution(true, false)},
      {"RandomNormalLike", 1, distribution(true, true)},
      {"RandomUniform", 1, distribution(false, false)},
      {"RandomUniformLike", 1, distribution(false, true)},
  };
}

}  // namespace texc::onnx_io
