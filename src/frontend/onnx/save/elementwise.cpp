// Operators without a saver here, such as rsqrt, are as short when saved from their stage.

#include "frontend/onnx/save/savers.h"

namespace texc::onnx_io {
namespace {

using enum Types;

/// For an activation whose numbers have the names that ONNX gives them.
Save with_numbers(const char* type, const std::vector<const char*>& names) {
  return with_operands(ShortFloats, [=](Operands& x) -> std::string {
    Attributes attributes;
    for (const char* name : names) {
      const std::optional<Expr> number = float_attribute(x.call, name, x.dtype);
      if (!number) return "";
      attributes.emplace_back(name, *number);
    }
    return x.graph.add(type, x.values, attributes);
  });
}

std::string save_clip(Operands& x) {
  if (result_of(x.call).dtype() != x.call.input(0).dtype()) return "";
  for (const char* bound : {"min", "max"}) {
    x.values.push_back(x.call.has(bound) ? x.graph.scalar(x.call.number(bound), x.dtype) : "");
  }
  return x.graph.add("Clip", x.values);
}

std::string save_gelu(Operands& x) {
  return x.graph.add("Gelu", x.values, {{"approximate", x.call.text("approximate")}});
}

Names save_where(const Call& call, OnnxGraph& graph) {
  const DType dtype = result_of(call).dtype();
  if (!is_among(dtype, Numbers) || dtype == BFloat16) return {};
  return {graph.add("Where", {graph.value(call.input(0)), value_as(graph, call.input(1), dtype),
                              value_as(graph, call.input(2), dtype)})};
}

}  // namespace

std::vector<OnnxSaver> elementwise_savers() {
  return {
      {"add", as_node(Numbers, "Add")},
      {"bitwise_and", as_node(Integers, "BitwiseAnd")},
      {"bitwise_not", as_node(Integers, "BitwiseNot")},
      {"bitwise_or", as_node(Integers, "BitwiseOr")},
      {"bitwise_xor", as_node(Integers, "BitwiseXor")},
      {"clip", with_operands(Numbers, save_clip)},
      {"divide", as_node(Floats, "Div")},
      {"elu", with_numbers("Elu", {"alpha"})},
      {"equal", as_node(Numbers, "Equal")},
      {"fmod", as_node(Floats, "Mod", {{"fmod", 1}})},
      {"gelu", with_operands(ShortFloats, save_gelu)},
      {"greater", as_node(Numbers, "Greater")},
      {"greater_equal", as_node(Numbers, "GreaterOrEqual")},
      {"hard_sigmoid", with_numbers("HardSigmoid", {"alpha", "beta"})},
      {"hard_swish", as_node(ShortFloats, "HardSwish")},
      {"isinf", as_node(Floats, "IsInf")},
      {"isnan", as_node(Floats, "IsNaN")},
      {"leaky_relu", with_numbers("LeakyRelu", {"alpha"})},
      {"less", as_node(Numbers, "Less")},
      {"less_equal", as_node(Numbers, "LessOrEqual")},
      {"logical_and", as_node(Bools, "And")},
      {"logical_or", as_node(Bools, "Or")},
      {"logical_xor", as_node(Bools, "Xor")},
      {"maximum", as_node(Numbers, "Max")},
      {"minimum", as_node(Numbers, "Min")},
      {"multiply", as_node(Numbers, "Mul")},
      {"pow", as_node(Floats, "Pow")},
      {"prelu", as_node(ShortFloats, "PRelu")},
      {"reciprocal", as_node(Floats, "Reciprocal")},
      {"relu", as_node(Floats, "Relu")},
      {"sign", as_node(Numbers, "Sign")},
      {"softplus", as_node(ShortFloats, "Softplus")},
      {"subtract", as_node(Numbers, "Sub")},
      {"tensor_add", as_node(Numbers, "Add")},
      {"truncate_divide", as_node(Integers, "Div")},
      {"where", save_where},
  };
}

}  // namespace texc::onnx_io
