// Convolutions, and Col2Im.

#include "frontend/onnx/load/window.h"
#include "ir/operator_call.h"

namespace texc::onnx_io {
namespace {

Tensors load_conv(const OnnxNode& node) { return {convolved(node, all_inputs(node))}; }

Tensors load_conv_transpose(const OnnxNode& node) {
  Window window(node);
  Attributes attributes = window.transposed(window.taps(node.input(1)));
  attributes.emplace_back("groups", node.integer("group", 1));
  return {node.apply("conv_transpose", all_inputs(node), attributes)};
}

Tensors load_deform_conv(const OnnxNode& node) {
  Window window(node);
  const Shape taps = window.taps(node.input(1));
  Attributes attributes = window.forward(taps);
  attributes.emplace_back("groups", node.integer("group", 1));
  Tensors inputs{node.input(0), node.input(1), node.input(2)};
  ops::expect_rank(inputs[2], inputs[0].rank());
  const Expr channels = ops::product_of(taps) * std::ssize(taps) * node.integer("offset_group", 1);
  ir::require(inputs[2].shape()[1] == channels, "the offsets have {} channels, but need {}",
              {inputs[2].shape()[1], channels});
  for (const std::size_t i : {3, 4}) {
    if (node.has_input(i)) inputs.push_back(node.input(i));
  }
  return {node.apply("deform_conv", inputs, attributes)};
}

/// Each pixel sums what the windows that cover it have there.
Tensors load_col2im(const OnnxNode& node) {
  const Tensor& columns = node.input(0);
  ops::expect_rank(columns, 3);
  const Shape image = size_list(node, 1);
  const Shape block = size_list(node, 2);
  if (image.size() != block.size())
    fail("the image has {} dimensions, but a block has {}", image.size(), block.size());
  const Window window(node, image);
  const Integers pads = window.list("pads", 0, 2);
  Shape steps;
  for (std::size_t d = 0; d < image.size(); ++d)
    steps.push_back(floordiv(image[d] + pads[d] + pads[image.size() + d] -
                                 (block[d] - 1) * window.dilation(d) - 1,
                             window.stride(d)) +
                    1);
  const Expr channels = floordiv(columns.shape()[1], ops::product_of(block));
  const Shape planes{columns.shape()[0], channels};
  const Tensor windows = reshaped(node, columns, ops::joined(ops::joined(planes, block), steps));
  const std::vector<Axis> taps = ops::axes_over(block, "r");
  return {ops::tabulate(ops::joined(planes, image), node.name(), [&](const Indices& at) {
    Indices from = ops::joined(ops::part_of(at, 0, 2), ops::indices_of(taps));
    Expr exists = true;
    for (std::size_t d = 0; d < image.size(); ++d) {
      const Expr start = at[d + 2] + pads[d] - taps[d] * window.dilation(d);
      from.push_back(floordiv(start, window.stride(d)));
      exists = exists && start >= 0 && start % window.stride(d) == 0 && from.back() < steps[d];
    }
    return sum(select(exists, windows(from), 0), taps);
  })};
}

}  // namespace

std::vector<OnnxLoader> convolution_loaders() {
  return {
      {"Col2Im", 18, load_col2im},
      {"Conv", 1, load_conv},
      {"ConvTranspose", 1, load_conv_transpose},
      {"DeformConv", 19, load_deform_conv},
  };
}

}  // namespace texc::onnx_io
