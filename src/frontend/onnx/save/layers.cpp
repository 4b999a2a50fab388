// Reductions, contractions, windows and norms.

#include <algorithm>

#include "frontend/onnx/save/savers.h"
#include "ops/window.h"

namespace texc::onnx_io {
namespace {

using enum Types;

Save reduction(Types types, const char* type) {
  return with_operands(types, [type](Operands& x) -> std::string {
    if (x.call.has("axis")) {
      std::vector<int> axes = ops::dimensions(x.call.integers("axis"), x.call.input(0).rank());
      if (axes.empty()) return "";
      x.values.push_back(x.graph.sizes({axes.begin(), axes.end()}));
    }
    return x.graph.add(type, x.values, {{"keepdims", x.call.flag("keepdims")}});
  });
}

Save position(const char* type) {
  return with_operands(Numbers, [type](Operands& x) {
    return x.graph.add(type, x.values,
                       {{"axis", x.call.integer("axis")},
                        {"keepdims", x.call.flag("keepdims")},
                        {"select_last_index", x.call.flag("last")}});
  });
}

std::string save_cumsum(Operands& x) {
  return x.graph.add(
      "CumSum", {x.values[0], x.graph.scalar(x.call.integer("axis"), Int64)},
      {{"exclusive", x.call.flag("exclusive")}, {"reverse", x.call.flag("reverse")}});
}

std::string save_gemm(Operands& x) {
  const std::optional<Expr> alpha = float_attribute(x.call, "alpha", x.dtype);
  const std::optional<Expr> beta = float_attribute(x.call, "beta", x.dtype);
  if (!alpha || !beta) return "";
  return x.graph.add("Gemm", x.values,
                     {{"alpha", *alpha},
                      {"beta", *beta},
                      {"transA", x.call.flag("transpose_a")},
                      {"transB", x.call.flag("transpose_b")}});
}

/// Runtimes differ on broadcasting and on capitals, so equations that may need those are declined.
std::string save_einsum(Operands& x) {
  const std::string& equation = x.call.text("equation");
  const auto has_unit_extent = [](const Tensor& tensor) {
    return std::ranges::any_of(tensor.shape(),
                               [](const Expr& e) { return ops::is_constant(e, 1); });
  };
  if (std::ranges::any_of(equation, [](char c) { return c == '.' || (c >= 'A' && c <= 'Z'); }) ||
      std::ranges::any_of(x.call.inputs(), has_unit_extent)) {
    return "";
  }
  return x.graph.add("Einsum", x.values, {{"equation", equation}});
}

/// The attributes that all windows have; nothing if the padding is symbolic.
std::optional<Attributes> window_attributes(Operands& x, const Shape& taps, bool pools) {
  const std::size_t count = taps.size();
  const Shape padding = x.call.sizes("padding");
  std::vector<std::int64_t> pads;
  for (std::size_t i = 0; i < 2 * count; ++i) {
    const std::optional<std::int64_t> amount = x.graph.integer(padding[i % padding.size()]);
    // ONNX Runtime refuses to pool a window that could lie all in the padding.
    if (!amount || (pools && *amount >= x.graph.integer(taps[i % count]))) return std::nullopt;
    pads.push_back(*amount);
  }
  return Attributes{
      {"strides", ops::per_dimension(x.call, x.call.has("stride") ? "stride" : "kernel", count, 1)},
      {"dilations", ops::per_dimension(x.call, "dilation", count, 1)},
      {"pads", pads}};
}

Save convolution(const char* type, bool transposed) {
  return with_operands(ShortFloats, [=](Operands& x) -> std::string {
    const Shape taps = ops::part_of(x.call.input(1).shape(), 2);
    std::optional<Attributes> attributes = window_attributes(x, taps, false);
    if (!attributes) return "";
    attributes->emplace_back("group", x.call.integer("groups"));
    if (transposed) {
      const auto extra = ops::per_dimension(x.call, "output_padding", taps.size(), 0);
      const auto strides = ops::per_dimension(x.call, "stride", taps.size(), 1);
      if (!std::ranges::equal(extra, strides, std::less())) return "";
      attributes->emplace_back("output_padding", extra);
    }
    return x.graph.add(type, x.values, *attributes);
  });
}

Save pooling(const char* type, bool averages) {
  return with_operands(ShortFloats, [=](Operands& x) -> std::string {
    const auto kernel = ops::per_dimension(x.call, "kernel", x.call.input(0).rank() - 2, 1);
    std::optional<Attributes> attributes =
        window_attributes(x, {kernel.begin(), kernel.end()}, true);
    if (!attributes || kernel.size() > 3) return "";
    attributes->emplace_back("kernel_shape", kernel);
    attributes->emplace_back("ceil_mode", x.call.flag("ceil_mode"));
    // From this version on, a window that starts in the end's padding is dropped, as here.
    if (x.call.flag("ceil_mode")) x.graph.require_opset("", 22);
    if (averages) attributes->emplace_back("count_include_pad", x.call.flag("count_include_pad"));
    return x.graph.add(type, x.values, *attributes);
  });
}

Save softmax(const char* type) {
  return with_operands(Floats, [type](Operands& x) {
    const std::vector<std::int64_t> axes = x.call.integers("axis");
    return axes.size() == 1 ? x.graph.add(type, x.values, {{"axis", axes.front()}}) : "";
  });
}

/// Adds a norm that needs `count` inputs. A scale or a bias that the call lacks has `shape`.
std::string add_norm(Operands& x, const char* type, std::size_t count, const Shape& shape,
                     Attributes attributes) {
  const std::optional<Expr> epsilon = float_attribute(x.call, "epsilon", x.dtype);
  if (!epsilon) return "";
  attributes.emplace_back("epsilon", *epsilon);
  while (x.values.size() < count) {
    const std::string neutral = x.graph.scalar(x.values.size() == 1 ? 1 : 0, x.dtype);
    x.values.push_back(x.graph.add("Expand", {neutral, x.graph.sizes(shape)}));
  }
  return x.graph.add(type, x.values, attributes);
}

Save last_dimensions_norm(const char* type, int opset) {
  return with_operands(ShortFloats, [=](Operands& x) -> std::string {
    const Tensor& input = x.call.input(0);
    const int axis = ops::dimension(x.call.integer("axis"), input.rank());
    const Shape row = ops::part_of(input.shape(), axis);
    for (std::size_t i = 1; i < x.values.size(); ++i) {
      const Shape& shape = x.call.input(i).shape();
      if (shape.size() > row.size()) return "";
      const auto stretches = [](const Expr& extent) { return ops::is_constant(extent, 1); };
      if (shape.size() < row.size() || std::ranges::any_of(shape, stretches)) {
        x.values[i] = x.graph.add("Expand", {x.values[i], x.graph.sizes(row)});
      }
    }
    x.graph.require_opset("", opset);
    return add_norm(x, type, 2, row, {{"axis", axis}});
  });
}

Shape channels_of(const Operands& x) { return {x.call.input(0).shape()[1]}; }

std::string save_batch_norm(Operands& x) { return add_norm(x, "BatchNormalization", 5, {}, {}); }

std::string save_instance_norm(Operands& x) {
  return x.call.input(0).rank() > 2 ? add_norm(x, "InstanceNormalization", 3, channels_of(x), {})
                                    : "";
}

std::string save_group_norm(Operands& x) {
  return add_norm(x, "GroupNormalization", 3, channels_of(x),
                  {{"num_groups", x.call.integer("groups")}});
}

}  // namespace

std::vector<OnnxSaver> layer_savers() {
  return {
      {"argmax", position("ArgMax")},
      {"argmin", position("ArgMin")},
      {"avg_pool", pooling("AveragePool", true)},
      {"batch_norm", with_operands(Floats, save_batch_norm)},
      {"conv", convolution("Conv", false)},
      {"conv_transpose", convolution("ConvTranspose", true)},
      {"cumsum", with_operands(Numbers, save_cumsum)},
      {"einsum", with_operands(Numbers, save_einsum)},
      {"gemm", with_operands(Floats, save_gemm)},
      {"global_avg_pool", as_node(ShortFloats, "GlobalAveragePool")},
      {"global_max_pool", as_node(ShortFloats, "GlobalMaxPool")},
      {"group_norm", with_operands(ShortFloats, save_group_norm)},
      {"instance_norm", with_operands(ShortFloats, save_instance_norm)},
      {"layer_norm", last_dimensions_norm("LayerNormalization", 17)},
      {"log_softmax", softmax("LogSoftmax")},
      {"matmul", as_node(Numbers, "MatMul")},
      {"max_pool", pooling("MaxPool", false)},
      {"reduce_logsumexp", reduction(Floats, "ReduceLogSumExp")},
      {"reduce_max", reduction(Numbers, "ReduceMax")},
      {"reduce_mean", reduction(Floats, "ReduceMean")},
      {"reduce_min", reduction(Numbers, "ReduceMin")},
      {"reduce_prod", reduction(Numbers, "ReduceProd")},
      {"reduce_sum", reduction(Numbers, "ReduceSum")},
      {"rms_norm", last_dimensions_norm("RMSNormalization", 23)},
      {"softmax", softmax("Softmax")},
  };
}

}  // namespace texc::onnx_io
