#pragma once

#include <string>

#include "frontend/onnx/load/loaders.h"

namespace texc::onnx_io {

/// The attributes that all sliding windows share.
class Window {
 public:
  /// For a window over these extents. The operator has dilations from opset `dilated_since` on.
  Window(const OnnxNode& node, Shape extents, int dilated_since = 1);
  /// Over the image in input 0.
  explicit Window(const OnnxNode& node, int dilated_since = 1);

  /// An attribute with `each` values for each spatial dimension, none below `least`.
  Integers list(const char* attribute, std::int64_t least, std::size_t each = 1) const;
  /// The taps of these weights.
  Shape taps(const Tensor& weights) const;

  std::int64_t stride(std::size_t d) const { return strides_[d]; }
  std::int64_t dilation(std::size_t d) const { return dilations_[d]; }

  bool is_same() const { return auto_pad_ == "SAME_UPPER" || auto_pad_ == "SAME_LOWER"; }
  bool is_explicit() const { return !is_same() && auto_pad_ != "VALID"; }

  /// With SAME, pads so that there is a step for each stride that begins within the input.
  Attributes forward(const Shape& taps);
  /// Crops the result to the shape that is asked for, or lengthens it at the end.
  Attributes transposed(const Shape& taps);

 private:
  Shape output_shape() const;
  Expr span(const Shape& taps, std::size_t d) const { return (taps[d] - 1) * dilations_[d] + 1; }
  void pad(std::size_t d, const Expr& needed);
  Attributes attributes() const;

  const OnnxNode& node_;
  std::string auto_pad_;
  Shape extents_;
  Integers strides_;
  Integers dilations_;
  Shape padding_;
};

/// The node's convolution of `x`, `weights` and perhaps a bias.
Tensor convolved(const OnnxNode& node, const Tensors& inputs);

}  // namespace texc::onnx_io
