#include "ops/window.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "ir/simplify.h"
#include "ir/walk.h"

namespace texc::ops {

Expr Slide::reach(const Expr& position, const Expr& tap) const {
  return ir::simplify(position * stride + tap * dilation);
}

std::vector<Operator::Parameter> convolution_attributes() {
  return {{"stride", Kind::Integers, 1},
          {"padding", Kind::Sizes, 0},
          {"dilation", Kind::Integers, 1},
          {"groups", Kind::Integer, 1}};
}

std::vector<std::int64_t> per_dimension(const Call& call, std::string_view attribute,
                                        std::size_t count, std::int64_t least) {
  std::vector<std::int64_t> values = call.integers(attribute);
  if (values.size() == 1) values.resize(count, values.front());
  if (values.size() != count) {
    fail("{} has {} values, but the input has {}", attribute, values.size(),
         counted(count, "spatial dimension", "spatial dimensions"));
  }
  for (const std::int64_t value : values) {
    if (value < least) fail("{} must be at least {}, but is {}", attribute, least, value);
  }
  return values;
}

std::vector<Slide> slides_of(const Call& call, const Shape& taps) {
  const std::size_t count = taps.size();
  const auto strides = per_dimension(call, call.has("stride") ? "stride" : "kernel", count, 1);
  const auto dilations = per_dimension(call, "dilation", count, 1);
  const Shape padding = call.sizes("padding");
  if (padding.size() != 1 && padding.size() != count && padding.size() != 2 * count) {
    throw Error(fmt::format("padding has {} values, but the input has {}", padding.size(),
                            counted(count, "spatial dimension", "spatial dimensions")),
                "give one value, one for each dimension, or all beginnings and then all ends");
  }
  for (const Expr& amount : padding) {
    call.require(amount >= 0, "padding cannot be negative, but is {}", {amount});
  }
  std::vector<Slide> slides;
  slides.reserve(count);
  for (std::size_t d = 0; d < count; ++d) {
    slides.push_back({taps[d], strides[d], dilations[d], padding[d % padding.size()],
                      padding[(count + d) % padding.size()]});
  }
  return slides;
}

Shape steps_of(const Call& call, const Tensor& x, const std::vector<Slide>& slides) {
  Shape steps;
  for (std::size_t d = 0; d < slides.size(); ++d) {
    const Slide& slide = slides[d];
    const Expr room = x.shape()[d + 2] + slide.before + slide.after;
    call.require(
        slide.span() <= room,
        fmt::format("the window spans {{}}, but {} has only {{}} in dimension {}, with padding",
                    x.name(), d + 2),
        {slide.span(), room});
    steps.push_back(ir::simplify(floordiv(room - slide.span(), slide.stride) + 1));
  }
  return steps;
}

Tensor padded(const Tensor& x, const std::vector<Slide>& slides, const Expr& fill,
              std::string name) {
  if (std::ranges::none_of(slides, &Slide::is_padded)) return x;

  Shape extents = part_of(x.shape(), 2);
  for (std::size_t d = 0; d < slides.size(); ++d) {
    extents[d] = ir::simplify(extents[d] + slides[d].before + slides[d].after);
  }
  std::vector<Axis> axes{axis(x.shape()[0], "b"), axis(x.shape()[1], "c")};
  Indices source = indices_of(axes);
  std::vector<Expr> inside;
  for (const Axis& position : spatial_axes(extents, "")) {
    const std::size_t d = axes.size();
    const Slide& slide = slides[d - 2];
    if (!is_constant(slide.before, 0)) inside.push_back(position >= slide.before);
    if (!is_constant(slide.after, 0)) {
      inside.push_back(position < ir::simplify(x.shape()[d] + slide.before));
    }
    axes.push_back(position);
    source.push_back(ir::simplify(position - slide.before));
  }
  return compute(axes, select(ir::conjunction(inside), x(source), fill), std::move(name));
}

std::vector<Axis> spatial_axes(const Shape& shape, const std::string& prefix) {
  constexpr std::string_view letters = "zyx";
  if (shape.size() > letters.size()) return axes_over(shape, prefix + "x");
  std::vector<Axis> axes;
  axes.reserve(shape.size());
  for (std::size_t d = 0; d < shape.size(); ++d) {
    axes.push_back(axis(shape[d], prefix + letters[letters.size() - shape.size() + d]));
  }
  return axes;
}

}  // namespace texc::ops
