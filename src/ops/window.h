#pragma once

// Sliding windows over tensors laid out as [batch, channel, spatial dimensions...].

#include <string>
#include <vector>

#include "ops/shapes.h"

namespace texc::ops {

/// How a window moves along one spatial dimension.
struct Slide {
  Expr taps;
  std::int64_t stride;
  std::int64_t dilation;
  Expr before;  ///< Padding.
  Expr after;

  /// The distance from the first tap to just past the last.
  Expr span() const { return (taps - 1) * dilation + 1; }
  bool is_padded() const { return !is_constant(before, 0) || !is_constant(after, 0); }
  /// Where, in the padded input, step `position` has its tap `tap`.
  Expr reach(const Expr& position, const Expr& tap) const;
};

/// Those that every convolution has.
std::vector<Operator::Parameter> convolution_attributes();

/// An attribute with one value for all spatial dimensions, or one for each; none below `least`.
std::vector<std::int64_t> per_dimension(const Call& call, std::string_view attribute,
                                        std::size_t count, std::int64_t least);

/// Reads `stride`, `dilation` and `padding`. Without a stride, windows lie side by side.
std::vector<Slide> slides_of(const Call& call, const Shape& taps);

/// The number of whole windows along each spatial dimension of `x`.
Shape steps_of(const Call& call, const Tensor& x, const std::vector<Slide>& slides);

/// `x` with `fill` around its spatial dimensions; `x` itself if there is no padding.
Tensor padded(const Tensor& x, const std::vector<Slide>& slides, const Expr& fill,
              std::string name);

/// Axes over spatial dimensions, named z, y and x after `prefix`.
std::vector<Axis> spatial_axes(const Shape& shape, const std::string& prefix);

}  // namespace texc::ops
