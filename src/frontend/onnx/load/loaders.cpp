#include "frontend/onnx/load/loaders.h"

#include "frontend/onnx/load/node_reading.h"
#include "frontend/onnx/load/shape_limits.h"
#include "frontend/onnx/load/size_formulas.h"

namespace texc::onnx_io {
namespace {

void expect_few(std::size_t count, std::string_view role) {
  if (count > 2 * max_inner_rank) fail("{} has {} values, which is too many", role, count);
}

}  // namespace

Load as_operator(const char* op) {
  return [op](const OnnxNode& node) { return Tensors{node.apply(op, all_inputs(node))}; };
}

Tensors all_inputs(const OnnxNode& node) {
  Tensors inputs{node.input(0)};
  for (std::size_t i = 1; i < node.input_count(); ++i) inputs.push_back(node.input(i));
  return inputs;
}

Expr known_scalar(const OnnxNode& node, std::size_t input) {
  const std::vector<Expr> elements = node.reading().arithmetic.elements(node.input(input));
  if (elements.size() != 1) {
    fail("\"{}\" must have one element, but has {}", node.input(input).name(), elements.size());
  }
  return elements.front();
}

Shape size_list(const OnnxNode& node, std::size_t input) {
  Shape sizes = node.sizes(input);
  expect_few(sizes.size(), node.input(input).name());
  return sizes;
}

Integers constants_in(const Shape& sizes, std::string_view role) {
  Integers values;
  for (const Expr& size : sizes) {
    const std::optional<std::int64_t> value = to_integer(size);
    if (!value) {
      throw Error(fmt::format("{} cannot be symbolic, but is {}", role, to_string(size)),
                  fix_the_sizes);
    }
    values.push_back(*value);
  }
  return values;
}

std::optional<Integers> axes_given(const OnnxNode& node, std::size_t input, int moved) {
  if (node.opset() >= moved) {
    if (!node.has_input(input)) return std::nullopt;
    return constants_in(size_list(node, input), "an axis");
  }
  if (!node.has("axes")) return std::nullopt;
  expect_few(node.integers("axes").size(), "axes");
  return node.integers("axes");
}

bool has_since(const OnnxNode& node, std::string_view attribute, int since) {
  return node.opset() >= since && node.has(attribute);
}

std::int64_t integer_since(const OnnxNode& node, std::string_view attribute, int since,
                           std::int64_t fallback) {
  return has_since(node, attribute, since) ? node.integer(attribute) : fallback;
}

Tensor cast_to(const OnnxNode& node, const Tensor& x, DType dtype) {
  return x.dtype() == dtype ? x : node.apply("cast", {x}, {{"dtype", dtype}});
}

Tensor filled(const OnnxNode& node, const Shape& shape, const Expr& value, DType dtype) {
  return node.apply("full", {}, {{"shape", shape}, {"value", value}, {"dtype", dtype}});
}

}  // namespace texc::onnx_io
