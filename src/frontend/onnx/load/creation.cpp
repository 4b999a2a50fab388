// Constants, ranges and shapes.

#include <algorithm>
#include <cmath>

#include "base/size_limits.h"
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

Expr range_length(const OnnxNode& node, const Expr& start, const Expr& limit, const Expr& delta) {
  if (ir::is_const(delta) && ir::number_in(delta) == 0) fail("its step is 0");
  if (is_float(start.dtype()) && ir::is_const(start) && ir::is_const(limit) &&
      ir::is_const(delta)) {
    const double steps = (ir::number_in(limit) - ir::number_in(start)) / ir::number_in(delta);
    if (!(steps < 0x1p62)) fail("the range has no end");
    return static_cast<std::int64_t>(std::ceil(std::max(steps, 0.0)));
  }
  if (is_float(start.dtype()) &&
      (start->reads_memory || limit->reads_memory || delta->reads_memory)) {
    const Expr steps = (cast(limit, Float64) - cast(start, Float64)) / cast(delta, Float64);
    // A count that was made a float is that count still.
    const bool is_count = ir::is_const(start) && ir::number_in(start) == 0 && ir::is_const(delta) &&
                          ir::number_in(delta) == 1 && limit->op == ir::Op::Cast &&
                          is_integer(limit->operands[0].dtype());
    return size_of(node, is_count ? limit->operands[0] : maximum(cast(ceil(steps), Int64), 0));
  }
  if (start->reads_memory || limit->reads_memory || delta->reads_memory) {
    const bool is_count = ir::is_const(start, 0) && ir::is_const(delta, 1);
    return size_of(node,
                   is_count ? limit : maximum(-floordiv(cast(start, Int64) - limit, delta), 0));
  }
  return maximum(-floordiv(as_size(start) - as_size(limit), as_size(delta)), 0);
}

Tensors load_range(const OnnxNode& node) {
  // Half types are computed in float32, as is its default.
  ignore_attribute(node, "stash_type", 27);
  const Expr start = only_element(node, 0);
  const Expr limit = only_element(node, 1);
  const Expr delta = only_element(node, 2);
  const Expr length = range_length(node, start, limit, delta);
  if (start->reads_memory || delta->reads_memory) {
    const DType wide = ir::accumulator_type(start.dtype());
    return {ops::tabulate({length}, node.name(), [&](const Indices& at) {
      return cast(start + cast(at[0], wide) * delta, start.dtype());
    })};
  }
  return {node.apply(
      "range", {},
      {{"length", length}, {"start", start}, {"step", delta}, {"dtype", start.dtype()}})};
}

Tensors load_shape(const OnnxNode& node) {
  const Shape& all = node.input(0).shape();
  const auto bound = [rank = std::ssize(all)](std::int64_t position) {
    return static_cast<int>(std::clamp(position < 0 ? position + rank : position, {}, rank));
  };
  const int start = bound(integer_since(node, "start", 15));
  const int end = std::max(bound(integer_since(node, "end", 15, std::ssize(all))), start);
  return {ops::tabulate({end - start}, node.name(), [&](const Indices& at) {
    return end > start ? ops::item_at(ops::part_of(all, start, end), at[0]) : 0;
  })};
}

Tensors load_size(const OnnxNode& node) {
  const Expr size = ops::product_of(node.input(0).shape());
  expect_short(size);
  return {filled(node, {}, size, Int64)};
}

Tensors load_eye_like(const OnnxNode& node) {
  ops::expect_rank(node.input(0), 2);
  const DType dtype = type_attribute(node, "dtype", node.input(0).dtype());
  const std::int64_t k = std::clamp(node.integer("k", 0), -max_elements, max_elements);
  return {ops::tabulate(node.input(0).shape(), node.name(),
                        [&](const Indices& at) { return cast(at[1] - at[0] == k, dtype); })};
}

Tensors load_one_hot(const OnnxNode& node) {
  const Tensor labels = cast_to(node, node.input(0), Int64);
  const Tensor& values = node.input(2);
  ops::expect_rank(values, 1);
  const Expr classes = only_size(node, 1);
  const Tensor from_start = ops::tabulate(labels.shape(), node.name(), [&](const Indices& at) {
    return node.opset() < 11 ? labels(at)
                             : select(labels(at) < 0, labels(at) + classes, labels(at));
  });
  const Tensor is_hot =
      node.apply("one_hot", {from_start},
                 {{"classes", classes}, {"axis", node.integer("axis", -1)}, {"dtype", Bool}});
  return {ops::tabulate(is_hot.shape(), node.name(), [&](const Indices& at) {
    return select(is_hot(at), values(1), values(0));
  })};
}

}  // namespace

std::vector<OnnxLoader> creation_loaders() {
  return {
      {"Constant", 1, load_constant}, {"ConstantOfShape", 9, load_constant_of_shape},
      {"Range", 11, load_range},      {"Shape", 1, load_shape},
      {"Size", 1, load_size},         {"EyeLike", 9, load_eye_like},
      {"OneHot", 9, load_one_hot},
  };
}

}  // namespace texc::onnx_io
