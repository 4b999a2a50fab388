#include "frontend/onnx/load/loaders.h"
#include "ops/types.h"

namespace texc::onnx_io {
namespace {

/// For an activation whose float attributes have the library's names and defaults.
Load with_numbers(const char* op, const std::vector<const char*>& names) {
  return [op, names](const OnnxNode& node) {
    Attributes attributes;
    for (const char* name : names) {
      if (node.has(name)) attributes.emplace_back(name, node.number(name));
    }
    return Tensors{node.apply(op, {node.input(0)}, attributes)};
  };
}

Load formula(Expr (*f)(const OnnxNode&, const Expr&)) {
  return [f](const OnnxNode& node) {
    const Tensor& x = node.input(0);
    ops::expect_numbers(x);
    return Tensors{ops::tabulate(x.shape(), node.name(), [&](const Indices& at) {
      return cast(f(node, is_integer(x.dtype()) ? cast(x(at), Float64) : ops::widened(x(at))),
                  x.dtype());
    })};
  };
}

Expr shrink(const OnnxNode& node, const Expr& x) {
  const double limit = node.number("lambd", 0.5);
  const double bias = node.number("bias", 0);
  return select(x < -limit, x + bias, select(x > limit, x - bias, 0));
}

Expr thresholded_relu(const OnnxNode& node, const Expr& x) {
  return select(x > node.number("alpha", 1), x, 0);
}

Expr swish(const OnnxNode& node, const Expr& x) { return x * sigmoid(x * node.number("alpha", 1)); }

Expr quick_gelu(const OnnxNode& node, const Expr& x) {
  return x * sigmoid(x * node.number("alpha", 1.702F));
}

Tensors load_gelu(const OnnxNode& node) {
  return {node.apply("gelu", {node.input(0)}, {{"approximate", node.text("approximate", "none")}})};
}

/// The activation of the first input, times the second.
Load gated(const Load& gate) {
  return [gate](const OnnxNode& node) {
    return Tensors{node.apply("multiply", {gate(node).front(), node.input(1)})};
  };
}

/// With a bias, if there is a second input.
Load biased_gelu(const char* form) {
  return [form](const OnnxNode& node) {
    const Tensor x = node.has_input(1) ? node.apply("add", all_inputs(node)) : node.input(0);
    return Tensors{node.apply("gelu", {x}, {{"approximate", form}})};
  };
}

}  // namespace

std::vector<OnnxLoader> activation_loaders() {
  return {
      {"Celu", 12, with_numbers("celu", {"alpha"})},
      {"Elu", 1, with_numbers("elu", {"alpha"})},
      {"GeGLU", 29, gated(load_gelu)},
      {"Gelu", 20, load_gelu},
      {"HardSigmoid", 1, with_numbers("hard_sigmoid", {"alpha", "beta"})},
      {"HardSwish", 14, as_operator("hard_swish")},
      {"LeakyRelu", 1, with_numbers("leaky_relu", {"alpha"})},
      {"Mish", 18, as_operator("mish")},
      {"PRelu", 7, as_operator("prelu")},
      {"Relu", 1, as_operator("relu")},
      {"Selu", 6, with_numbers("selu", {"alpha", "gamma"})},
      {"Shrink", 9, formula(shrink)},
      {"Sigmoid", 1, as_operator("sigmoid")},
      {"Softplus", 1, as_operator("softplus")},
      {"Softsign", 1, as_operator("softsign")},
      {"SwiGLU", 28, gated(formula(swish))},
      {"Swish", 24, formula(swish)},
      {"ThresholdedRelu", 10, formula(thresholded_relu)},
      {"com.microsoft.BiasGelu", 1, biased_gelu("none")},
      {"com.microsoft.FastGelu", 1, biased_gelu("tanh")},
      {"com.microsoft.Gelu", 1, as_operator("gelu")},
      {"com.microsoft.QuickGelu", 1, formula(quick_gelu)},
  };
}

}  // namespace texc::onnx_io
