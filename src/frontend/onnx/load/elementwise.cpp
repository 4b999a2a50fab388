#include <cmath>
#include <limits>

#include "frontend/onnx/format/element_types.h"
#include "frontend/onnx/load/loaders.h"
#include "frontend/onnx/load/node_reading.h"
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

Tensor chained(const OnnxNode& node, const char* op) {
  Tensor result = node.input(0);
  for (std::size_t i = 1; i < node.input_count(); ++i) {
    result = node.apply(op, stretched(node, {result, node.input(i)}));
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
  const Tensor& x = node.input(0);
  const Tensor& divisor = node.input(1);
  // Exporters spell a window's extent as 1 + (n - 7) / 8. In this form its negative side is seen to
  // be 0, so the formula does not double with each layer.
  if (x.dtype() == Int64 && divisor.dtype() == Int64 && divisor.rank() <= x.rank() &&
      ops::is_constant(ops::product_of(divisor.shape()), 1)) {
    const Expr by = node.reading()
                        .graph.arithmetic()
                        .elements(divisor, ShapeArithmetic::Inputs::StayData)
                        .front();
    if (ir::is_const(by) && by->value > 0) {
      return {ops::tabulate(x.shape(), node.name(), [&](const Indices& at) {
        return floordiv(maximum(x(at), 0), by) + floordiv(minimum(x(at), 0) + (by->value - 1), by);
      })};
    }
  }
  const bool whole = is_integer(x.dtype());
  return {node.apply(whole ? "truncate_divide" : "divide", stretched(node, all_inputs(node)))};
}

Tensors load_mod(const OnnxNode& node) {
  return {
      node.apply(node.integer("fmod", 0) != 0 ? "fmod" : "mod", stretched(node, all_inputs(node)))};
}

Tensors load_bit_shift(const OnnxNode& node) {
  const std::string direction = node.text("direction");
  if (direction != "LEFT" && direction != "RIGHT") fail("it has the direction \"{}\"", direction);
  return {node.apply(direction == "LEFT" ? "shift_left" : "shift_right",
                     stretched(node, all_inputs(node)))};
}

/// The result has the type of the base.
Tensors load_pow(const OnnxNode& node) {
  const Tensors operands = stretched(node, {node.input(0), node.input(1)});
  const Tensor& base = operands[0];
  Tensor exponent = operands[1];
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
  const auto bound = [&](std::size_t input) { return scalar_input(node, input)(); };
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

Tensors cast_input(const OnnxNode& node, DType dtype, int bits) {
  // These concern only floats of eight bits and fewer.
  ignore_attribute(node, "saturate", 19);
  ignore_attribute(node, "round_mode", 24);
  const Tensor& x = node.input(0);
  if (bits == 0) {
    // A byte that stood for fewer bits must not pass for them any more.
    return {node.reading().bits_of(0) > 0 ? node.apply("cast", {x}, {{"dtype", dtype}})
                                          : cast_to(node, x, dtype)};
  }
  node.reading().result_bits = bits;
  const int sign = dtype == Int8 ? 1 << (bits - 1) : 0;
  return {ops::tabulate(x.shape(), node.name(), [&](const Indices& at) {
    return cast(((cast(x(at), Int32) & ((1 << bits) - 1)) ^ sign) - sign, dtype);
  })};
}

Tensors load_cast(const OnnxNode& node) {
  return cast_input(node, dtype_for(node.integer("to"), "the result"),
                    narrow_bits_of(node.integer("to")));
}

Tensors load_cast_like(const OnnxNode& node) {
  return cast_input(node, node.input(1).dtype(), node.reading().bits_of(1));
}

Tensors load_bit_cast(const OnnxNode& node) {
  if (node.reading().bits_of(0) > 0 || narrow_bits_of(node.integer("to")) > 0)
    fail("it cannot take or give integers of less than a byte");
  const DType dtype = dtype_for(node.integer("to"), "the result");
  const Tensor x =
      node.input(0).dtype() == Bool ? cast_to(node, node.input(0), UInt8) : node.input(0);
  return {
      cast_to(node, node.apply("bitcast", {x}, {{"dtype", dtype == Bool ? UInt8 : dtype}}), dtype)};
}

Load function_of(Expr (*f)(const Expr&)) {
  return [f](const OnnxNode& node) {
    const Tensor& x = node.input(0);
    ops::expect_float(x);
    return Tensors{
        ops::tabulate(x.shape(), node.name(), [&](const Indices& at) { return f(x(at)); })};
  };
}

}  // namespace

std::vector<OnnxLoader> elementwise_loaders() {
  return {
      {"Abs", 1, as_operator("abs")},
      {"Acos", 7, as_operator("acos")},
      {"Acosh", 9, as_operator("acosh")},
      {"Add", 1, broadcasting("add")},
      {"And", 1, broadcasting("logical_and")},
      {"Asin", 7, as_operator("asin")},
      {"Asinh", 9, as_operator("asinh")},
      {"Atan", 7, as_operator("atan")},
      {"Atanh", 9, as_operator("atanh")},
      {"BitCast", 26, load_bit_cast},
      {"BitShift", 11, load_bit_shift},
      {"BitwiseAnd", 18, broadcasting("bitwise_and")},
      {"BitwiseNot", 18, as_operator("bitwise_not")},
      {"BitwiseOr", 18, broadcasting("bitwise_or")},
      {"BitwiseXor", 18, broadcasting("bitwise_xor")},
      {"Cast", 6, load_cast},
      {"CastLike", 15, load_cast_like},
      {"Ceil", 1, as_operator("ceil")},
      {"Clip", 1, load_clip},
      {"Cos", 7, as_operator("cos")},
      {"Cosh", 9, as_operator("cosh")},
      {"Div", 1, load_div},
      {"Equal", 1, broadcasting("equal")},
      {"Erf", 9, keeping_type("erf")},
      {"Exp", 1, as_operator("exp")},
      {"Expm1", 29, function_of(expm1)},
      {"Floor", 1, as_operator("floor")},
      {"Greater", 1, broadcasting("greater")},
      {"GreaterOrEqual", 12, broadcasting("greater_equal")},
      {"IsInf", 10, load_is_inf},
      {"IsNaN", 9, as_operator("isnan")},
      {"Less", 1, broadcasting("less")},
      {"LessOrEqual", 12, broadcasting("less_equal")},
      {"Log", 1, as_operator("log")},
      {"Log1p", 29, function_of(log1p)},
      {"Max", 1, variadic("maximum")},
      {"Mean", 1, load_mean},
      {"Min", 1, variadic("minimum")},
      {"Mod", 10, load_mod},
      {"Mul", 1, broadcasting("multiply")},
      {"Neg", 1, as_operator("negative")},
      {"Not", 1, as_operator("logical_not")},
      {"Or", 1, broadcasting("logical_or")},
      {"Pow", 1, load_pow},
      {"Reciprocal", 1, as_operator("reciprocal")},
      {"Round", 11, as_operator("round")},
      {"Sign", 9, as_operator("sign")},
      {"Sin", 7, as_operator("sin")},
      {"Sinh", 9, as_operator("sinh")},
      {"Sqrt", 1, as_operator("sqrt")},
      {"Sub", 1, broadcasting("subtract")},
      {"Sum", 1, variadic("add")},
      {"Tan", 7, as_operator("tan")},
      {"Tanh", 1, as_operator("tanh")},
      {"Where", 9, broadcasting("where")},
      {"Xor", 1, broadcasting("logical_xor")},
  };
}

}  // namespace texc::onnx_io
