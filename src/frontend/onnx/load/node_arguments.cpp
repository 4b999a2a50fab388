#include "frontend/onnx/load/node_arguments.h"

#include "base/diagnostics.h"
#include "frontend/onnx/format/element_types.h"
#include "frontend/onnx/load/node_reading.h"
#include "frontend/onnx/load/shape_limits.h"
#include "frontend/onnx/load/size_formulas.h"
#include "ir/typing.h"

namespace texc::onnx_io {
namespace {

void expect_few(std::size_t count, std::string_view role) {
  if (count > 2 * max_inner_rank) fail("{} has {} values, which is too many", role, count);
}

}  // namespace

Tensors all_inputs(const OnnxNode& node) {
  Tensors inputs{node.input(0)};
  for (std::size_t i = 1; i < node.input_count(); ++i) inputs.push_back(node.input(i));
  return inputs;
}

std::vector<Expr> elements_of(const OnnxNode& node, std::size_t input) {
  return node.reading().graph.arithmetic().elements(node.input(input));
}

Expr only_element(const OnnxNode& node, std::size_t input) {
  const std::vector<Expr> elements = elements_of(node, input);
  if (elements.size() != 1) {
    fail("\"{}\" must have one element, but has {}", node.input(input).name(), elements.size());
  }
  return elements.front();
}

Expr size_of(const OnnxNode& node, const Expr& element) {
  return node.reading().graph.arithmetic().size_of(element, node.name() + "_size");
}

Expr only_size(const OnnxNode& node, std::size_t input) {
  return size_of(node, only_element(node, input));
}

double number_known(const Expr& element, std::string_view role) {
  if (ir::is_const(element)) return ir::number_in(element);
  throw Error(
      fmt::format("{} must be known when the model is loaded, but is {}", role, to_string(element)),
      advice_on(element));
}

Tensor scalar_input(const OnnxNode& node, std::size_t input) {
  return reshaped(node, node.input(input), {});
}

DType type_attribute(const OnnxNode& node, std::string_view attribute, DType fallback) {
  const std::int64_t number = node.integer(attribute, 0);
  return number == 0 ? fallback : dtype_for(number, fmt::format("its attribute {}", attribute));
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
                  advice_on(size));
    }
    values.push_back(*value);
  }
  return values;
}

Integers dimensions_from(std::int64_t axis, const Tensor& x) {
  return ops::axis_range(ops::dimension(axis, x.rank()), x.rank());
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

void ignore_attribute(const OnnxNode& node, std::string_view attribute, int since) {
  has_since(node, attribute, since);
}

void ignore_input(const OnnxNode& node, std::size_t input) { node.has_input(input); }

bool has_since(const OnnxNode& node, std::string_view attribute, int since) {
  return node.opset() >= since && node.has(attribute);
}

std::int64_t integer_since(const OnnxNode& node, std::string_view attribute, int since,
                           std::int64_t fallback) {
  return has_since(node, attribute, since) ? node.integer(attribute) : fallback;
}

}  // namespace texc::onnx_io
