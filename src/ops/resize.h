#pragma once

// Resizing, a dimension at a time.

#include <optional>
#include <string>
#include <vector>

#include "ops/shapes.h"

namespace texc::ops {

/// Scales are exact, so that rounding never moves a coordinate that is halfway between two pixels.
struct Fraction {
  Expr numerator;
  Expr denominator;
};

/// How one dimension changes.
struct Stretch {
  int dimension;
  Expr extent;     ///< Of the result.
  Fraction scale;  ///< Of the result to the source, before the extent is rounded.
  /// The part of the source that is shown, as floats from 0 to 1, if the coordinates crop.
  Expr first = {};
  Expr last = {};
};

/// The words are those of ONNX's Resize.
struct ResizeOptions {
  std::string mode = "nearest";
  std::string coordinates = "half_pixel";
  std::string rounding = "round_prefer_floor";
  bool antialias = false;
  double cubic_a = -0.75;
  bool excludes_outside = false;  ///< Otherwise taps beyond the ends repeat those.
  double fill = 0;                ///< For what a crop shows beyond the source.
};

Tensor resized(const Tensor& x, std::vector<Stretch> stretches, const ResizeOptions& options,
               const std::string& name);

enum class Interpolation : std::uint8_t { Nearest, Linear, Cubic };
Interpolation interpolation_named(const std::string& mode);

/// Keys's cubic kernel, with the slope `a` at 1.
Expr cubic_weight(const Expr& distance, double a);

}  // namespace texc::ops
