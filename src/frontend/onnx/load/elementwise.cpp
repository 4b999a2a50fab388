#include <cmath>
#include <limits>

#include "frontend/onnx/format/element_types.h"
#include "frontend/onnx/load/loaders.h"
#include "ir/stage.h"
#include "ir/ties.h"
#include "ir/typing.h"
#include "ops/types.h"

namespace texc::onnx_io {
namespace {

/// For an operator that ONNX also defines on integers, where the library gives a float.
Load keeping_type(const char* op) {
  return [op](const OnnxNode& node) {
    return Tensors{cast_to(node, node.apply(op, {node.input(0)}), node.input(0).dtype())};
  };
}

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

Tensor chained(const OnnxNode& node, const char* op) {
  Tensor result = node.input(0);
  for (std::size_t i = 1; i < node.input_count(); ++i) {
    result = node.apply(op, {result, node.input(i)});
  }
  return result;
}

Load variadic(const char* op) {
  return [op](const OnnxNode& node) { return Tensors{chained(node, op)}; };
}

Tensors load_mean(const OnnxNode& node) {
  const Tensor total = chained(node, "add");
  return {node.apply("divide", {total, filled(node, {}, node.input_count(), total.dtype())})};
}

Tensors load_div(const OnnxNode& node) {
  const bool whole = is_integer(node.input(0).dtype());
  return {node.apply(whole ? "truncate_divide" : "divide", all_inputs(node))};
}

Tensors load_mod(const OnnxNode& node) {
  return {node.apply(node.integer("fmod", 0) != 0 ? "fmod" : "mod", all_inputs(node))};
}

Tensors load_bit_shift(const OnnxNode& node) {
  const std::string direction = node.text("direction");
  if (direction != "LEFT" && direction != "RIGHT") fail("it has the direction \"{}\"", direction);
  return {node.apply(direction == "LEFT" ? "shift_left" : "shift_right", all_inputs(node))};
}

/// The number that fills `x`, if it is one.
std::optional<double> number_in(const Tensor& x) {
  const ir::Stage& stage = *x.stage();
  if (stage.kind != ir::StageKind::Compute || !ir::is_const(stage.values[x.output()]))
    return std::nullopt;
  return ir::number_in(stage.values[x.output()]);
}

/// The result has the type of the base.
Tensors load_pow(const OnnxNode& node) {
  const Tensor& base = node.input(0);
  Tensor exponent = node.input(1);
  const std::optional<double> number = number_in(exponent);
  if (number == 2 && exponent.rank() == 0 && base.dtype() != Bool)
    return {node.apply("multiply", {base, base})};
  if (is_float(base.dtype())) {
    // An integer that `float32` holds need not be computed with in `float64`.
    if (number && is_integer(exponent.dtype()) && std::abs(*number) <= 0x1p24)
      exponent = filled(node, exponent.shape(), *number, ir::accumulator_type(base.dtype()));
    return {cast_to(node, node.apply("pow", {base, exponent}), base.dtype())};
  }
  if (is_integer(exponent.dtype())) return {node.apply("integer_pow", {base, exponent})};
  // A power that is whole but for its last digits must not be truncated to the number below.
  const Tensor power = node.apply("pow", {cast_to(node, base, Float64), exponent});
  return {ops::tabulate(power.shape(), node.name(), [&](const Indices& at) {
    const Expr whole = round(power(at));
    return cast(select(abs(power(at) - whole) <= 0x1p-48 * abs(whole), whole, power(at)),
                base.dtype());
  })};
}

Tensors load_clip(const OnnxNode& node) {
  const Tensor& x = node.input(0);
  if (node.opset() < 11) {
    constexpr float greatest = std::numeric_limits<float>::max();
    Attributes bounds;
    for (const auto& [name, absent] : {std::pair{"min", -greatest}, {"max", greatest}})
      bounds.emplace_back(name, cast(constant(node.number(name, absent), Float32), x.dtype()));
    return {node.apply("clip", {x}, bounds)};
  }
  const auto bound = [&](std::size_t input) {
    return node.apply("reshape", {node.input(input)}, {{"shape", Shape()}})();
  };
  return {ops::tabulate(x.shape(), node.name(), [&](const Indices& at) {
    Expr value = x(at);
    if (node.has_input(1)) value = ir::clamp_below(value, bound(1));
    return node.has_input(2) ? ir::clamp_above(value, bound(2)) : value;
  })};
}

Tensors load_is_inf(const OnnxNode& node) {
  const Tensor& x = node.input(0);
  const bool negative = node.integer("detect_negative", 1) != 0;
  const bool positive = node.integer("detect_positive", 1) != 0;
  if (negative && positive) return {node.apply("isinf", {x})};
  if (!negative && !positive) return {filled(node, x.shape(), 0, Bool)};
  ops::expect_float(x);
  const Expr infinity = negative ? min_value(x.dtype()) : max_value(x.dtype());
  return {node.apply("equal", {x, filled(node, {}, infinity, x.dtype())})};
}

Tensors cast_input(const OnnxNode& node, DType dtype) {
  // These concern only floats of eight bits and fewer.
  has_since(node, "saturate", 19);
  has_since(node, "round_mode", 24);
  return {cast_to(node, node.input(0), dtype)};
}

Tensors load_cast(const OnnxNode& node) {
  return cast_input(node, dtype_for(node.integer("to"), "the result"));
}

Tensors load_cast_like(const OnnxNode& node) { return cast_input(node, node.input(1).dtype()); }

Tensors load_gelu(const OnnxNode& node) {
  return {node.apply("gelu", {node.input(0)}, {{"approximate", node.text("approximate", "none")}})};
}

Tensors load_dropout(const OnnxNode& node) {
  const Tensor& x = node.input(0);
  // These matter only where elements are dropped. Asking about an attribute accepts it.
  const bool has_inputs = node.opset() >= 12;
  node.has(has_inputs ? "seed" : "ratio");
  const bool has_ratio = has_inputs && node.has_input(1);
  const auto is_zero = [&](std::size_t input) {
    const Expr value = known_scalar(node, input);
    return ir::is_const(value) && ir::number_in(value) == 0;
  };
  if (has_inputs && node.has_input(2) && !is_zero(2) && !(has_ratio && is_zero(1))) {
    throw Error("it is in training mode, and texc has no random numbers",
                "export the model for inference");
  }
  return {x, filled(node, x.shape(), 1, node.opset() < 10 ? x.dtype() : Bool)};
}

}  // namespace

std::vector<OnnxLoader> elementwise_loaders() {
  return {
      {"Abs", 1, as_operator("abs")},
      {"Acos", 7, as_operator("acos")},
      {"Add", 1, as_operator("add")},
      {"And", 1, as_operator("logical_and")},
      {"Asin", 7, as_operator("asin")},
      {"Atan", 7, as_operator("atan")},
      {"BitShift", 11, load_bit_shift},
      {"BitwiseAnd", 18, as_operator("bitwise_and")},
      {"BitwiseNot", 18, as_operator("bitwise_not")},
      {"BitwiseOr", 18, as_operator("bitwise_or")},
      {"BitwiseXor", 18, as_operator("bitwise_xor")},
      {"Cast", 6, load_cast},
      {"CastLike", 15, load_cast_like},
      {"Ceil", 1, as_operator("ceil")},
      {"Clip", 1, load_clip},
      {"Cos", 7, as_operator("cos")},
      {"Cosh", 9, as_operator("cosh")},
      {"Div", 1, load_div},
      {"Dropout", 7, load_dropout},
      {"Elu", 1, with_numbers("elu", {"alpha"})},
      {"Equal", 1, as_operator("equal")},
      {"Erf", 9, keeping_type("erf")},
      {"Exp", 1, as_operator("exp")},
      {"Floor", 1, as_operator("floor")},
      {"Gelu", 20, load_gelu},
      {"Greater", 1, as_operator("greater")},
      {"GreaterOrEqual", 12, as_operator("greater_equal")},
      {"HardSigmoid", 1, with_numbers("hard_sigmoid", {"alpha", "beta"})},
      {"HardSwish", 14, as_operator("hard_swish")},
      {"Identity", 1, [](const OnnxNode& node) { return Tensors{node.input(0)}; }},
      {"IsInf", 10, load_is_inf},
      {"IsNaN", 9, as_operator("isnan")},
      {"LeakyRelu", 1, with_numbers("leaky_relu", {"alpha"})},
      {"Less", 1, as_operator("less")},
      {"LessOrEqual", 12, as_operator("less_equal")},
      {"Log", 1, as_operator("log")},
      {"Max", 1, variadic("maximum")},
      {"Mean", 1, load_mean},
      {"Min", 1, variadic("minimum")},
      {"Mod", 10, load_mod},
      {"Mul", 1, as_operator("multiply")},
      {"Neg", 1, as_operator("negative")},
      {"Not", 1, as_operator("logical_not")},
      {"Or", 1, as_operator("logical_or")},
      {"PRelu", 7, as_operator("prelu")},
      {"Pow", 1, load_pow},
      {"Reciprocal", 1, as_operator("reciprocal")},
      {"Relu", 1, as_operator("relu")},
      {"Round", 11, as_operator("round")},
      {"Sigmoid", 1, as_operator("sigmoid")},
      {"Sign", 9, as_operator("sign")},
      {"Sin", 7, as_operator("sin")},
      {"Sinh", 9, as_operator("sinh")},
      {"Softplus", 1, as_operator("softplus")},
      {"Sqrt", 1, as_operator("sqrt")},
      {"Sub", 1, as_operator("subtract")},
      {"Sum", 1, variadic("add")},
      {"Tan", 7, as_operator("tan")},
      {"Tanh", 1, as_operator("tanh")},
      {"Where", 9, as_operator("where")},
      {"Xor", 1, as_operator("logical_xor")},
  };
}

}  // namespace texc::onnx_io
