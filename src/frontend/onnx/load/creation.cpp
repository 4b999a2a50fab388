// Constants, ranges and shapes.

#include <algorithm>
#include <cmath>

#include "frontend/onnx/load/constants.h"
#include "frontend/onnx/load/loaders.h"
#include "frontend/onnx/load/node_reading.h"
#include "frontend/onnx/load/size_formulas.h"
#include "ir/node.h"
#include "ir/typing.h"

namespace texc::onnx_io {
namespace {

template <typename Element, typename Number>
Tensors listed_constant(const OnnxNode& node, const std::vector<Number>& numbers, bool is_scalar) {
  const Array array(dtype_of<Element>(), Integers(is_scalar ? 0 : 1, std::ssize(numbers)));
  std::ranges::copy(numbers, array.values<Element>().begin());
  return {constant_tensor(array, node.name())};
}

Tensors load_constant(const OnnxNode& node) {
  if (has_since(node, "value_int", 12)) {
    return listed_constant<std::int64_t>(node, Integers{node.integer("value_int")}, true);
  }
  if (has_since(node, "value_ints", 12)) {
    return listed_constant<std::int64_t>(node, node.integers("value_ints"), false);
  }
  if (has_since(node, "value_float", 12)) {
    return listed_constant<float>(node, std::vector{node.number("value_float")}, true);
  }
  if (has_since(node, "value_floats", 12)) {
    return listed_constant<float>(node, node.numbers("value_floats"), false);
  }
  if (has_since(node, "value_string", 12) || has_since(node, "value_strings", 12))
    fail("texc does not support strings");
  if (has_since(node, "sparse_value", 11)) return {node.tensor("sparse_value")};
  // Another attribute, which is one that the opset lacks, is the better thing to name.
  if (!node.has("value")) node.reading().expect_all_seen();
  return {node.tensor("value")};
}

Tensors load_constant_of_shape(const OnnxNode& node) {
  const Shape shape = size_list(node, 0);
  if (!node.has("value")) return {filled(node, shape, 0, Float32)};
  const Tensor value = node.apply("reshape", {node.tensor("value")}, {{"shape", Shape()}});
  return {node.apply("broadcast_to", {value}, {{"shape", shape}})};
}

Expr range_length(const Expr& start, const Expr& limit, const Expr& delta) {
  if (ir::is_const(delta) && ir::number_in(delta) == 0) fail("its step is 0");
  if (is_float(start.dtype()) && ir::is_const(start) && ir::is_const(limit) &&
      ir::is_const(delta)) {
    const double steps = (ir::number_in(limit) - ir::number_in(start)) / ir::number_in(delta);
    if (!(steps < 0x1p62)) fail("the range has no end");
    return static_cast<std::int64_t>(std::ceil(std::max(steps, 0.0)));
  }
  return maximum(-floordiv(as_size(start) - as_size(limit), as_size(delta)), 0);
}

Tensors load_range(const OnnxNode& node) {
  has_since(node, "stash_type", 27);  // Half types are computed in float32, as is its default.
  const Expr start = known_scalar(node, 0);
  const Expr limit = known_scalar(node, 1);
  const Expr delta = known_scalar(node, 2);
  return {node.apply("range", {},
                     {{"length", range_length(start, limit, delta)},
                      {"start", start},
                      {"step", delta},
                      {"dtype", start.dtype()}})};
}

Tensors load_shape(const OnnxNode& node) {
  const Shape& all = node.input(0).shape();
  const auto bound = [rank = std::ssize(all)](std::int64_t position) {
    return static_cast<int>(std::clamp(position < 0 ? position + rank : position, {}, rank));
  };
  const int start = bound(integer_since(node, "start", 15));
  const int end = std::max(bound(integer_since(node, "end", 15, std::ssize(all))), start);
  return {ops::tabulate({end - start}, node.name(), [&](const Indices& at) {
    Expr extent = end > start ? all[end - 1] : 0;
    for (int d = end - 1; d-- > start;) extent = select(at[0] == d - start, all[d], extent);
    return extent;
  })};
}

Tensors load_size(const OnnxNode& node) {
  const Expr size = ops::product_of(node.input(0).shape());
  expect_short(size);
  return {filled(node, {}, size, Int64)};
}

}  // namespace

std::vector<OnnxLoader> creation_loaders() {
  return {
      {"Constant", 1, load_constant}, {"ConstantOfShape", 9, load_constant_of_shape},
      {"Range", 11, load_range},      {"Shape", 1, load_shape},
      {"Size", 1, load_size},
  };
}

}  // namespace texc::onnx_io
