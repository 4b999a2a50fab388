// Resizing and sampling.

#include <algorithm>
#include <array>
#include <cmath>

#include "frontend/onnx/load/loaders.h"
#include "ir/simplify.h"
#include "ops/resize.h"
#include "ops/types.h"

namespace texc::onnx_io {
namespace {

using ops::Fraction;
using ops::Stretch;

/// The simplest fraction that rounds to this `float32`, which is what the model's author meant. It
/// is a convergent of the continued fraction.
Fraction fraction_for(double scale) {
  constexpr double most = 1 << 20;
  if (!(scale >= 1 / most && scale <= most)) fail("it cannot scale by {}", scale);
  std::array<double, 2> before{1, 0};
  std::array<double, 2> now{std::floor(scale), 1};
  for (double rest = scale - now[0];
       static_cast<float>(now[0] / now[1]) != static_cast<float>(scale) && rest > 0 &&
       now[1] < most;) {
    const double term = std::floor(1 / rest);
    rest = 1 / rest - term;
    before = std::exchange(now, {term * now[0] + before[0], term * now[1] + before[1]});
  }
  return {std::llround(now[0]), std::llround(now[1])};
}

/// A scale that the model computes is mostly one size over another.
Fraction fraction_for(const OnnxNode& node, const Expr& scale) {
  if (scale->op == ir::Op::Div && !scale->reads_memory)
    return {size_of(node, scale->operands[0]), size_of(node, scale->operands[1])};
  return fraction_for(number_known(scale, "a scale"));
}

std::vector<Stretch> by_scales(const Tensor& x, const std::vector<int>& axes,
                               const std::vector<Fraction>& scales) {
  if (scales.size() != axes.size())
    fail("it has {} scales for {} axes", scales.size(), axes.size());
  std::vector<Stretch> stretches;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const auto& [p, q] = scales[i];
    stretches.push_back({axes[i], ir::simplify(floordiv(x.shape()[axes[i]] * p, q)), scales[i]});
  }
  return stretches;
}

std::vector<Fraction> scales_in(const OnnxNode& node, std::size_t input) {
  std::vector<Fraction> scales;
  for (const Expr& scale : elements_of(node, input)) scales.push_back(fraction_for(node, scale));
  return scales;
}

std::vector<Stretch> by_sizes(const OnnxNode& node, const std::vector<int>& axes) {
  const Tensor& x = node.input(0);
  const Shape sizes = size_list(node, 3);
  if (sizes.size() != axes.size()) fail("it has {} sizes for {} axes", sizes.size(), axes.size());
  std::vector<Stretch> stretches;
  for (std::size_t i = 0; i < axes.size(); ++i)
    stretches.push_back({axes[i], sizes[i], {sizes[i], x.shape()[axes[i]]}});
  const char* attribute = "keep_aspect_ratio_policy";
  enum class Policy : std::uint8_t { Free, NotLarger, NotSmaller };
  const auto policy = ops::choice_as<Policy>(
      attribute, has_since(node, attribute, 18) ? node.text(attribute) : "stretch",
      {"stretch", "not_larger", "not_smaller"});
  if (policy == Policy::Free || stretches.empty()) return stretches;
  Fraction common = stretches.front().scale;
  for (const Stretch& stretch : stretches) {
    const auto& [p, q] = stretch.scale;
    const Expr is_less = p * common.denominator < common.numerator * q;
    const Expr takes = policy == Policy::NotLarger ? is_less : !is_less;
    common = {ir::simplify(select(takes, p, common.numerator)),
              ir::simplify(select(takes, q, common.denominator))};
  }
  for (Stretch& stretch : stretches) {
    const Expr doubled = 2 * x.shape()[stretch.dimension] * common.numerator + common.denominator;
    stretch = {stretch.dimension, ir::simplify(floordiv(doubled, 2 * common.denominator)), common};
  }
  return stretches;
}

std::vector<int> all_axes(const Tensor& x) {
  return ops::dimensions(ops::axis_range(0, x.rank()), x.rank());
}

/// The first form of Resize is the last of Upsample.
Tensors load_upsample(const OnnxNode& node) {
  const Tensor& x = node.input(0);
  std::vector<Fraction> scales = node.opset() < 9 ? std::vector<Fraction>() : scales_in(node, 1);
  for (const double scale : node.opset() < 9 ? node.numbers("scales") : std::vector<double>())
    scales.push_back(fraction_for(scale));
  const std::string mode = node.text("mode", "nearest");
  const auto shrinks = [](const Fraction& scale) {
    return ir::Simplifier().proves(scale.numerator < scale.denominator);
  };
  const ops::ResizeOptions options{mode == "bilinear" ? "linear" : mode, "asymmetric",
                                   std::ranges::any_of(scales, shrinks) ? "ceil" : "floor"};
  return {ops::resized(x, by_scales(x, all_axes(x), scales), options, node.name())};
}

Tensors load_resize(const OnnxNode& node) {
  if (node.opset() < 11) return load_upsample(node);
  const Tensor& x = node.input(0);
  const std::vector<int> axes =
      has_since(node, "axes", 18) ? ops::dimensions(node.integers("axes"), x.rank()) : all_axes(x);
  const auto is_given = [&](std::size_t input) {
    return node.has_input(input) &&
           !ops::is_constant(ops::product_of(node.input(input).shape()), 0);
  };
  if (is_given(2) == is_given(3)) fail("it needs either scales or sizes");
  std::vector<Stretch> stretches =
      is_given(3) ? by_sizes(node, axes) : by_scales(x, axes, scales_in(node, 2));
  ignore_attribute(node, "keep_aspect_ratio_policy", 18);

  const ops::ResizeOptions options{node.text("mode", "nearest"),
                                   node.text("coordinate_transformation_mode", "half_pixel"),
                                   node.text("nearest_mode", "round_prefer_floor"),
                                   integer_since(node, "antialias", 18) != 0,
                                   node.number("cubic_coeff_a", -0.75),
                                   node.integer("exclude_outside", 0) != 0,
                                   node.number("extrapolation_value", 0)};
  if (is_given(1) && options.coordinates == "tf_crop_and_resize") {
    const std::vector<Expr> bounds = elements_of(node, 1);
    if (bounds.size() != 2 * axes.size())
      fail("roi has {} values, but needs {}", bounds.size(), 2 * axes.size());
    for (std::size_t i = 0; i < axes.size(); ++i) {
      stretches[i].first = bounds[i];
      stretches[i].last = bounds[axes.size() + i];
    }
  }
  return {ops::resized(x, stretches, options, node.name())};
}

/// SpaceToDepth has a mode from opset 28 on.
Load blocks(const char* op, int mode_since) {
  return [=](const OnnxNode& node) {
    const bool is_first = has_since(node, "mode", mode_since) &&
                          ops::choice_of("mode", node.text("mode"), {"DCR", "CRD"}) == 1;
    return Tensors{node.apply(
        op, {node.input(0)}, {{"block", node.integer("blocksize")}, {"channels_first", is_first}})};
  };
}

Tensors load_grid_sample(const OnnxNode& node) {
  std::string mode = node.text("mode", "linear");
  if (mode.starts_with("bi")) mode.erase(0, 2);
  return {node.apply("grid_sample", all_inputs(node),
                     {{"mode", mode},
                      {"padding", node.text("padding_mode", "zeros")},
                      {"align_corners", node.integer("align_corners", 0) != 0}})};
}

Tensors load_affine_grid(const OnnxNode& node) {
  const Shape size = size_list(node, 1);
  if (size.size() < 3) fail("size must have at least 3 values, but has {}", size.size());
  return {node.apply(
      "affine_grid", {node.input(0)},
      {{"size", ops::part_of(size, 2)}, {"align_corners", node.integer("align_corners", 0) != 0}})};
}

Tensors load_roi_align(const OnnxNode& node) {
  const char* attribute = "coordinate_transformation_mode";
  const bool is_aligned =
      node.opset() >= 16 && ops::choice_of(attribute, node.text(attribute, "half_pixel"),
                                           {"half_pixel", "output_half_pixel"}) == 0;
  return {node.apply(
      "roi_align", all_inputs(node),
      {{"size", Shape{node.integer("output_height", 1), node.integer("output_width", 1)}},
       {"scale", node.number("spatial_scale", 1)},
       {"samples", node.integer("sampling_ratio", 0)},
       {"aligned", is_aligned},
       {"mode", node.text("mode", "avg")}})};
}

Tensors load_max_roi_pool(const OnnxNode& node) {
  const Tensor& x = node.input(0);
  const Tensor& boxes = node.input(1);
  ops::expect_float(x);
  ops::expect_rank(x, 4);
  ops::expect_rank(boxes, 2);
  const Integers bins = node.integers("pooled_shape");
  if (bins.size() != 2) fail("pooled_shape must have 2 values, but has {}", bins.size());
  return {ops::tabulate(
      {boxes.shape()[0], x.shape()[1], bins[0], bins[1]}, node.name(), [&](const Indices& at) {
        std::vector<Axis> pixels;
        Expr has_some = true;
        for (const int d : {0, 1}) {
          // A tie rounds away from zero.
          const auto end = [&](int corner) {
            const Expr place =
                ops::widened(boxes(at[0], 2 * corner + 2 - d)) * node.number("spatial_scale", 1);
            return trunc(place + 0.5 * sign(place));
          };
          const Expr width = maximum(end(1) - end(0) + 1, 1) / bins[d];
          const auto within = [&](const Expr& place) {
            return clamp(cast(place + end(0), Int64), 0, x.shape()[d + 2]);
          };
          const Axis& own = pixels.emplace_back(
              reduce_axis(within(floor(at[d + 2] * width)), within(ceil((at[d + 2] + 1) * width))));
          has_some = has_some && own.lo() < own.hi();
        }
        return select(has_some,
                      max(x(cast(boxes(at[0], 0), Int64), at[1], pixels[0], pixels[1]), pixels), 0);
      })};
}

}  // namespace

std::vector<OnnxLoader> image_loaders() {
  return {
      {"AffineGrid", 20, load_affine_grid},
      {"DepthToSpace", 1, blocks("depth_to_space", 11)},
      {"GridSample", 16, load_grid_sample},
      {"MaxRoiPool", 1, load_max_roi_pool},
      {"Resize", 10, load_resize},
      {"RoiAlign", 10, load_roi_align},
      {"SpaceToDepth", 1, blocks("space_to_depth", 28)},
      {"Upsample", 7, load_upsample},
  };
}

}  // namespace texc::onnx_io
