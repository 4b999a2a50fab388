// Pooling, and MaxUnpool.

#include <algorithm>
#include <limits>

#include "frontend/onnx/load/window.h"
#include "ops/types.h"

namespace texc::onnx_io {
namespace {

Attributes pooling(const OnnxNode& node, int dilated_since) {
  if (!node.has("kernel_shape")) fail("it needs the attribute kernel_shape");
  Window window(node, dilated_since);
  const Integers kernel = window.list("kernel_shape", 1);
  Attributes attributes = window.forward({kernel.begin(), kernel.end()});
  attributes.emplace_back("kernel", kernel);
  attributes.emplace_back("ceil_mode",
                          integer_since(node, "ceil_mode", 10) != 0 && window.is_explicit());
  return attributes;
}

Tensors load_average_pool(const OnnxNode& node) {
  Attributes attributes = pooling(node, 19);
  attributes.emplace_back("count_include_pad", integer_since(node, "count_include_pad", 7) != 0);
  return {node.apply("avg_pool", {node.input(0)}, attributes)};
}

Tensors load_max_pool(const OnnxNode& node) {
  const Tensor& x = node.input(0);
  const Attributes attributes = pooling(node, 10);
  const bool column_major = integer_since(node, "storage_order", 8) != 0;
  const Tensor peaks = node.apply("max_pool", {x}, attributes);
  if (node.output_count() < 2 || node.opset() < 8) return {peaks};

  // ONNX counts through the whole tensor, not through one channel.
  const Tensor within = node.apply("max_pool_indices", {x}, attributes);
  const Shape plane = ops::part_of(x.shape(), 2);
  return {peaks, ops::tabulate(peaks.shape(), node.name(1), [&](const Indices& at) {
            const Indices place = ops::unraveled(within(at), plane);
            const Expr offset = column_major ? ops::raveled({place.rbegin(), place.rend()},
                                                            {plane.rbegin(), plane.rend()})
                                             : within(at);
            return (at[0] * x.shape()[1] + at[1]) * ops::product_of(plane) + offset;
          })};
}

/// The root of the sum of the powers. `add` makes the sums.
Tensors lp_pooled(const OnnxNode& node, const std::function<Tensor(const Tensor&)>& add) {
  const Tensor& x = node.input(0);
  const auto p = static_cast<double>(node.integer("p", 2));
  const ops::Element element = ops::wide_elements(x);
  const Tensor sums = add(ops::tabulate(
      x.shape(), node.name(), [&](const Indices& at) { return pow(abs(element(at)), p); }));
  return {ops::tabulate(sums.shape(), node.name(),
                        [&](const Indices& at) { return cast(pow(sums(at), 1 / p), x.dtype()); })};
}

Tensors load_lp_pool(const OnnxNode& node) {
  return lp_pooled(node, [&](const Tensor& powers) {
    // With the overhang of ceil_mode as padding, the mean divides by the whole kernel.
    Attributes attributes = pooling(node, 18);
    const Integers kernel = node.integers("kernel_shape");
    const Shape steps = node.apply("avg_pool", {powers}, attributes).shape();
    const Window window(node, 18);
    Shape& padding = std::get<Shape>(
        std::ranges::find(attributes, "padding", &Attributes::value_type::first)->second.value);
    for (std::size_t d = 0; d < kernel.size(); ++d) {
      const Expr reach =
          (steps[d + 2] - 1) * window.stride(d) + (kernel[d] - 1) * window.dilation(d) + 1;
      padding[kernel.size() + d] = maximum(reach - padding[d] - powers.shape()[d + 2], 0);
    }
    attributes.back() = {"count_include_pad", true};  // In place of ceil_mode.
    const Tensor count =
        filled(node, {}, ops::product_of({kernel.begin(), kernel.end()}), powers.dtype());
    return node.apply("multiply", {node.apply("avg_pool", {powers}, attributes), count});
  });
}

Tensors load_global_lp_pool(const OnnxNode& node) {
  return lp_pooled(node, [&](const Tensor& powers) {
    ops::expect_rank_at_least(powers, 3);
    return node.apply("reduce_sum", {powers},
                      {{"axis", ops::axis_range(2, powers.rank())}, {"keepdims", true}});
  });
}

/// The positions count through the shape that the window implies, whatever shape is asked for.
Tensors load_max_unpool(const OnnxNode& node) {
  const Tensor& x = node.input(0);
  const Window window(node, std::numeric_limits<int>::max());
  const Integers kernel = window.list("kernel_shape", 1);
  const Integers pads = window.list("pads", 0, 2);
  Shape shape = x.shape();
  for (std::size_t d = 0; d < kernel.size(); ++d)
    shape[d + 2] =
        (shape[d + 2] - 1) * window.stride(d) + kernel[d] - pads[d] - pads[kernel.size() + d];
  const Tensors flat{filled(node, {ops::product_of(shape)}, 0, x.dtype()),
                     reshaped(node, node.input(1), {-1}), reshaped(node, x, {-1})};
  const Tensor y =
      reshaped(node, node.apply("scatter_reduce", flat, {{"dim", 0}, {"reduce", "last"}}), shape);
  if (!node.has_input(2)) return {y};
  Shape after = size_list(node, 2);
  if (after.size() != shape.size())
    fail("output_shape has {} values, but needs {}", after.size(), shape.size());
  for (std::size_t d = 0; d < shape.size(); ++d) after[d] = after[d] - shape[d];
  return {node.apply("pad", {y}, {{"before", Shape(shape.size(), 0)}, {"after", after}})};
}

}  // namespace

std::vector<OnnxLoader> pooling_loaders() {
  return {
      {"AveragePool", 1, load_average_pool},
      {"GlobalAveragePool", 1, as_operator("global_avg_pool")},
      {"GlobalLpPool", 2, load_global_lp_pool},
      {"GlobalMaxPool", 1, as_operator("global_max_pool")},
      {"LpPool", 2, load_lp_pool},
      {"MaxPool", 1, load_max_pool},
      {"MaxUnpool", 9, load_max_unpool},
  };
}

}  // namespace texc::onnx_io
