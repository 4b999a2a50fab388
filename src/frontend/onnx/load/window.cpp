#include "frontend/onnx/load/window.h"

#include <algorithm>

#include "ir/operator_call.h"

namespace texc::onnx_io {
namespace {

Shape image_of(const Tensor& x) {
  ops::expect_rank_at_least(x, 3);
  return ops::part_of(x.shape(), 2);
}

}  // namespace

Window::Window(const OnnxNode& node, int dilated_since)
    : Window(node, image_of(node.input(0)), dilated_since) {}

Window::Window(const OnnxNode& node, Shape extents, int dilated_since)
    : node_(node), auto_pad_(node.text("auto_pad", "NOTSET")), extents_(std::move(extents)) {
  strides_ = list("strides", 1);
  dilations_ = node.opset() >= dilated_since ? list("dilations", 1) : Integers(extents_.size(), 1);
  const Integers pads = list("pads", 0, 2);
  padding_.assign(pads.begin(), pads.end());
  if (auto_pad_ == "VALID") std::ranges::fill(padding_, 0);
  if (!is_same() && auto_pad_ != "VALID" && auto_pad_ != "NOTSET" && !auto_pad_.empty()) {
    fail("its auto_pad is \"{}\"", auto_pad_);
  }
}

Integers Window::list(const char* attribute, std::int64_t least, std::size_t each) const {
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

Shape Window::taps(const Tensor& weights) const {
  ops::expect_rank(weights, node_.input(0).rank());
  Shape taps = ops::part_of(weights.shape(), 2);
  if (!node_.has("kernel_shape")) return taps;
  const Integers declared = list("kernel_shape", 1);
  for (std::size_t d = 0; d < taps.size(); ++d) {
    ir::require(taps[d] == declared[d], "kernel_shape has {} where the weights have {}",
                {declared[d], taps[d]});
  }
  return taps;
}

Attributes Window::forward(const Shape& taps) {
  for (std::size_t d = 0; is_same() && d < taps.size(); ++d) {
    pad(d, span(taps, d) - 1 - (extents_[d] - 1) % strides_[d]);
  }
  return attributes();
}

Attributes Window::transposed(const Shape& taps) {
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

Shape Window::output_shape() const {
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

void Window::pad(std::size_t d, const Expr& needed) {
  const Expr total = maximum(needed, 0);
  padding_[d] = floordiv(auto_pad_ == "SAME_UPPER" ? total : total + 1, 2);
  padding_[extents_.size() + d] = total - padding_[d];
}

Attributes Window::attributes() const {
  return {{"stride", strides_}, {"dilation", dilations_}, {"padding", padding_}};
}

Tensor convolved(const OnnxNode& node, const Tensors& inputs) {
  Window window(node);
  if (inputs.size() < 2) fail("its input 1 is missing");
  Attributes attributes = window.forward(window.taps(inputs[1]));
  attributes.emplace_back("groups", node.integer("group", 1));
  return node.apply("conv", inputs, attributes);
}

}  // namespace texc::onnx_io
