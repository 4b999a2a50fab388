// Convolution and pooling.

#include <algorithm>

#include "frontend/onnx/load/loaders.h"
#include "ir/operator_call.h"

namespace texc::onnx_io {
namespace {

/// The attributes that all sliding windows share.
class Window {
 public:
  /// The operator has dilations from opset `dilated_since` on.
  explicit Window(const OnnxNode& node, int dilated_since = 1)
      : node_(node), auto_pad_(node.text("auto_pad", "NOTSET")) {
    ops::expect_rank_at_least(node.input(0), 3);
    extents_ = ops::part_of(node.input(0).shape(), 2);
    strides_ = list("strides", 1);
    dilations_ =
        node.opset() >= dilated_since ? list("dilations", 1) : Integers(extents_.size(), 1);
    const Integers pads = list("pads", 0, 2);
    padding_.assign(pads.begin(), pads.end());
    if (auto_pad_ == "VALID") std::ranges::fill(padding_, 0);
    if (!is_same() && auto_pad_ != "VALID" && auto_pad_ != "NOTSET" && !auto_pad_.empty()) {
      fail("its auto_pad is \"{}\"", auto_pad_);
    }
  }

  /// An attribute with `each` values for each spatial dimension, none below `least`.
  Integers list(const char* attribute, std::int64_t least, std::size_t each = 1) const {
    constexpr std::int64_t most = std::int64_t{1} << 31;
    const std::size_t count = each * extents_.size();
    Integers values = node_.has(attribute) ? node_.integers(attribute) : Integers();
    if (values.empty()) values.resize(count, least);
    if (values.size() != count) {
      fail("its attribute {} has {} values, but needs {}", attribute, values.size(), count);
    }
    for (const std::int64_t value : values) {
      if (value < least || value > most) fail("its attribute {} holds {}", attribute, value);
    }
    return values;
  }

  /// The taps of the weights in input 1.
  Shape taps() const {
    ops::expect_rank(node_.input(1), node_.input(0).rank());
    Shape taps = ops::part_of(node_.input(1).shape(), 2);
    if (!node_.has("kernel_shape")) return taps;
    const Integers declared = list("kernel_shape", 1);
    for (std::size_t d = 0; d < taps.size(); ++d) {
      ir::require(taps[d] == declared[d], "kernel_shape has {} where the weights have {}",
                  {declared[d], taps[d]});
    }
    return taps;
  }

  bool is_same() const { return auto_pad_ == "SAME_UPPER" || auto_pad_ == "SAME_LOWER"; }
  bool is_explicit() const { return !is_same() && auto_pad_ != "VALID"; }

  /// With SAME, pads so that there is a step for each stride that begins within the input.
  Attributes forward(const Shape& taps) {
    for (std::size_t d = 0; is_same() && d < taps.size(); ++d) {
      pad(d, span(taps, d) - 1 - (extents_[d] - 1) % strides_[d]);
    }
    return attributes();
  }

  /// Crops the result to the shape that is asked for, or lengthens it at the end.
  Attributes transposed(const Shape& taps) {
    Integers extra = list("output_padding", 0);
    const Shape wanted = output_shape();
    for (std::size_t d = 0; d < wanted.size(); ++d) {
      const Expr excess = (extents_[d] - 1) * strides_[d] + extra[d] + span(taps, d) - wanted[d];
      pad(d, excess);
      extra[d] += constants_in({maximum(-excess, 0)}, "the output padding").front();
    }
    Attributes all = attributes();
    all.emplace_back("output_padding", extra);
    return all;
  }

 private:
  Shape output_shape() const {
    Shape shape;
    if (node_.has("output_shape")) {
      // Some exporters put the batch and the channels first.
      const Integers given = node_.integers("output_shape");
      const Integers spatial = given.size() == extents_.size() + 2
                                   ? Integers(given.begin() + 2, given.end())
                                   : list("output_shape", 0);
      return {spatial.begin(), spatial.end()};
    }
    for (std::size_t d = 0; is_same() && d < extents_.size(); ++d) {
      shape.push_back(extents_[d] * strides_[d]);
    }
    return shape;
  }

  Expr span(const Shape& taps, std::size_t d) const { return (taps[d] - 1) * dilations_[d] + 1; }

  void pad(std::size_t d, const Expr& needed) {
    const Expr total = maximum(needed, 0);
    padding_[d] = floordiv(auto_pad_ == "SAME_UPPER" ? total : total + 1, 2);
    padding_[extents_.size() + d] = total - padding_[d];
  }

  Attributes attributes() const {
    return {{"stride", strides_}, {"dilation", dilations_}, {"padding", padding_}};
  }

  const OnnxNode& node_;
  std::string auto_pad_;
  Shape extents_;
  Integers strides_;
  Integers dilations_;
  Shape padding_;
};

Load convolution(const char* op, Attributes (Window::*direction)(const Shape&)) {
  return [=](const OnnxNode& node) {
    Window window(node);
    Attributes attributes = (window.*direction)(window.taps());
    attributes.emplace_back("groups", node.integer("group", 1));
    return Tensors{node.apply(op, all_inputs(node), attributes)};
  };
}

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

}  // namespace

std::vector<OnnxLoader> window_loaders() {
  return {
      {"AveragePool", 1, load_average_pool},
      {"Conv", 1, convolution("conv", &Window::forward)},
      {"ConvTranspose", 1, convolution("conv_transpose", &Window::transposed)},
      {"GlobalAveragePool", 1, as_operator("global_avg_pool")},
      {"GlobalMaxPool", 1, as_operator("global_max_pool")},
      {"MaxPool", 1, load_max_pool},
  };
}

}  // namespace texc::onnx_io
