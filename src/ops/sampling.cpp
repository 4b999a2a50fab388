// Images that are read between their pixels, at places that data gives.

#include <algorithm>

#include "ir/simplify.h"
#include "ir/walk.h"
#include "ops/library.h"
#include "ops/resize.h"
#include "ops/types.h"
#include "ops/window.h"

namespace texc::ops {
namespace {

enum class Padding : std::uint8_t { Zeros, Border, Reflection };

int taps_for(Interpolation mode) {
  return mode == Interpolation::Nearest ? 1 : mode == Interpolation::Linear ? 2 : 4;
}

/// The pixels around a place along one dimension, and their weights, in stages of their own. All
/// channels share those.
class Taps {
 public:
  struct Style {
    Interpolation mode = Interpolation::Linear;
    Padding padding = Padding::Zeros;
    bool aligns_corners = false;
  };

  Taps(const std::string& name, const Shape& shape, const Element& place, const Expr& length,
       const Style& style)
      : count_(taps_for(style.mode)),
        length_(length),
        pads_with_zeros_(style.padding == Padding::Zeros),
        pixels_(tabulate(joined({count_}, shape), name + "_pixels",
                         [&](const Indices& at) {
                           const Expr here = place(part_of(at, 1));
                           // A place that is far outside, or NaN, must not wrap.
                           const Expr first = cast(
                               style.mode == Interpolation::Nearest ? round(here) : floor(here),
                               Int32);
                           return cast(padded(cast(first, Int64) + offset_of(at[0]), style), Int32);
                         })),
        weights_(tabulate(joined({count_}, shape), name + "_weights", [&](const Indices& at) {
          const Expr here = place(part_of(at, 1));
          const Expr part = here - floor(here);
          if (style.mode == Interpolation::Nearest) return constant(1, part.dtype());
          if (style.mode == Interpolation::Linear) return select(at[0] == 0, 1 - part, part);
          return cubic_weight(select(at[0] < 2, part - offset_of(at[0]), offset_of(at[0]) - part),
                              -0.75);
        })) {}

  int count() const { return count_; }
  Expr pixel(const Indices& at) const { return clamp(cast(pixels_(at), Int64), 0, length_ - 1); }
  Expr is_inside(const Indices& at) const {
    return pads_with_zeros_ ? pixels_(at) >= 0 : Expr(true);
  }
  Expr weight(const Indices& at) const { return weights_(at); }

 private:
  Expr offset_of(const Expr& tap) const { return tap - std::max(count_ / 2 - 1, 0); }

  Expr padded(const Expr& pixel, const Style& style) const {
    if (style.padding == Padding::Zeros) return select(pixel >= 0 && pixel < length_, pixel, -1);
    if (style.padding == Padding::Border) return clamp(pixel, 0, length_ - 1);
    const Expr period = maximum(2 * length_ - (style.aligns_corners ? 2 : 0), 1);
    const Expr within = pixel % period;
    return select(within < length_, within, period - within - (style.aligns_corners ? 0 : 1));
  }

  int count_;
  Expr length_;
  bool pads_with_zeros_;
  Tensor pixels_;
  Tensor weights_;
};

/// The weighted sum of the pixels of `x[plane]` that the taps have at `at`.
Expr sample(const Tensor& x, const Indices& plane, const std::vector<Taps>& dimensions,
            const Indices& at) {
  Indices pixel = plane;
  std::vector<Axis> taps;
  std::vector<Expr> inside;
  Expr weight;
  for (const Taps& along : dimensions) {
    const Indices own =
        joined({taps.emplace_back(axis(along.count(), fmt::format("tap{}", taps.size())))}, at);
    pixel.push_back(along.pixel(own));
    inside.push_back(along.is_inside(own));
    weight = weight.defined() ? weight * along.weight(own) : along.weight(own);
  }
  return sum(select(ir::conjunction(inside), widened(x(pixel)), 0) * weight, taps);
}

void expect_image(const Call& call, const Tensor& x) {
  expect_float(x);
  expect_rank_at_least(x, 3);
  for (const Expr& extent : part_of(x.shape(), 2))
    call.require(extent > 0 && extent < 1 << 30, "an image cannot be sampled along an extent of {}",
                 {extent});
}

Tensors grid_sample(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor& grid = call.input(1);
  expect_image(call, x);
  expect_float(grid);
  expect_rank(grid, x.rank());
  require_same_extent(call, x, 0, grid, 0);
  const int spatial = x.rank() - 2;
  call.require(grid.shape().back() == spatial, "the grid has {} coordinates, but the image has {}",
               {grid.shape().back(), spatial});
  const Taps::Style style{
      interpolation_named(call.text("mode")),
      choice_as<Padding>("padding", call.text("padding"), {"zeros", "border", "reflection"}),
      call.flag("align_corners")};
  const Shape points = part_of(grid.shape(), 0, -1);
  std::vector<Taps> dimensions;
  for (int d = 0; d < spatial; ++d) {
    const Expr& length = x.shape()[d + 2];
    const auto place = [&](const Indices& at) {
      const Expr share = widened(grid(joined(at, {spatial - 1 - d})), x.dtype()) + 1;
      return style.aligns_corners ? share / 2 * (length - 1) : (share * length - 1) / 2;
    };
    dimensions.emplace_back(call.name(fmt::format("along{}", d)), points, place, length, style);
  }
  return {tabulate(
      joined(part_of(x.shape(), 0, 2), part_of(points, 1)), call.name(), [&](const Indices& at) {
        return cast(sample(x, part_of(at, 0, 2), dimensions, joined({at[0]}, part_of(at, 2))),
                    x.dtype());
      })};
}

Tensors affine_grid(const Call& call) {
  const Tensor& theta = call.input(0);
  const Element matrix = wide_elements(theta);
  expect_rank(theta, 3);
  const Shape size = call.sizes("size");
  const int spatial = static_cast<int>(size.size());
  call.require(theta.shape()[1] == spatial && theta.shape()[2] == spatial + 1,
               "each matrix must be {} by {}", {spatial, spatial + 1});
  return {tabulate(
      joined(joined({theta.shape()[0]}, size), {spatial}), call.name(), [&](const Indices& at) {
        Expr total = matrix({at[0], at.back(), spatial});
        for (int d = 0; d < spatial; ++d) {
          const Expr steps = call.flag("align_corners") ? maximum(size[d] - 1, 1) : size[d];
          const Expr share = widened(2 * at[d + 1] + 1 - size[d], theta.dtype()) / steps;
          total = total + matrix({at[0], at.back(), spatial - 1 - d}) * share;
        }
        return cast(total, theta.dtype());
      })};
}

/// Each tap of each window is sampled into a column, and the weights then make a plain product.
Tensors deform_conv(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor& weight = call.input(1);
  const Tensor& offset = call.input(2);
  expect_image(call, x);
  for (const Tensor& each : {weight, offset}) expect_rank(each, x.rank());
  const int spatial = x.rank() - 2;
  const Shape window = part_of(weight.shape(), 2);
  const Expr taps = product_of(window);
  const std::vector<Slide> slides = slides_of(call, window);
  const Shape steps = steps_of(call, x, slides);
  const Expr sets = ir::simplify(floordiv(offset.shape()[1], maximum(taps * spatial, 1)));
  call.require(sets > 0 && x.shape()[1] % maximum(sets, 1) == 0,
               "{} sets of offsets do not divide {} channels", {sets, x.shape()[1]});
  require_broadcasts(call, offset, joined({x.shape()[0], sets * taps * spatial}, steps));

  const Shape points = joined({x.shape()[0], sets, taps}, steps);
  std::vector<Taps> dimensions;
  for (int d = 0; d < spatial; ++d) {
    const auto place = [&](const Indices& at) {
      const Expr shift = read_broadcast(
          offset, joined({at[0], (at[1] * taps + at[2]) * spatial + d}, part_of(at, 3)));
      return widened(shift, x.dtype()) +
             (slides[d].reach(at[d + 3], unraveled(at[2], window)[d]) - slides[d].before);
    };
    dimensions.emplace_back(call.name(fmt::format("along{}", d)), points, place, x.shape()[d + 2],
                            Taps::Style());
  }
  // The mask and the bias may each be left out, so they are told apart by rank.
  const Tensors optional(call.inputs().begin() + 3, call.inputs().end());
  const auto mask = std::ranges::find(optional, x.rank(), &Tensor::rank);
  if (mask != optional.end())
    require_broadcasts(call, *mask, joined({x.shape()[0], sets * taps}, steps));
  const Tensor columns = tabulate(
      joined({x.shape()[0], x.shape()[1], taps}, steps), call.name("columns"),
      [&](const Indices& at) {
        const Expr set =
            ir::simplify(floordiv(at[1], maximum(floordiv(x.shape()[1], maximum(sets, 1)), 1)));
        const Expr value = sample(x, part_of(at, 0, 2), dimensions, with(at, 1, set));
        return mask == optional.end()
                   ? value
                   : value * widened(read_broadcast(
                                 *mask, joined({at[0], set * taps + at[2]}, part_of(at, 3))));
      });
  Tensors inputs{
      columns,
      apply_operator(
          "reshape", {weight},
          {{"shape", joined({weight.shape()[0], weight.shape()[1], taps}, Shape(spatial, 1))}},
          {call.name("weights")})[0]};
  std::ranges::copy_if(optional, std::back_inserter(inputs),
                       [&](const Tensor& each) { return each.rank() != x.rank(); });
  const Tensor sums =
      apply_operator("conv", inputs, {{"groups", call.integer("groups")}}, {call.name("sums")})[0];
  return {tabulate(joined({x.shape()[0], weight.shape()[0]}, steps), call.name(),
                   [&](const Indices& at) {
                     return cast(sums(joined({at[0], at[1], 0}, part_of(at, 2))), x.dtype());
                   })};
}

}  // namespace

std::vector<Operator> sampling_operators() {
  const Operator::Parameter aligns{"align_corners", Kind::Flag, false};
  return {
      {"grid_sample",
       "x at the places in grid[batch, points..., coordinates], which run from -1 to 1, as "
       "PyTorch.",
       {"x", "grid"},
       {{"mode", Kind::Text, "linear"}, {"padding", Kind::Text, "zeros"}, aligns},
       grid_sample},
      {"affine_grid",
       "The grid of this size that each matrix of theta transforms.",
       {"theta"},
       {{"size", Kind::Sizes}, aligns},
       affine_grid},
      {"deform_conv",
       "conv, with each tap shifted by its offsets and multiplied by its mask, as torchvision.",
       {"x", "weight", "offset", "bias?", "mask?"},
       convolution_attributes(),
       deform_conv},
  };
}

}  // namespace texc::ops
