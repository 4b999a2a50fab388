#include <algorithm>

#include "ir/simplify.h"
#include "ir/walk.h"
#include "ops/library.h"
#include "ops/types.h"
#include "ops/window.h"

namespace texc::ops {
namespace {

/// The channels of both sides, in groups.
struct Channels {
  std::int64_t groups;
  Expr inputs_per_group;
  Expr outputs_per_group;

  /// The channel of the input that is number `c` within the group of output channel `o`.
  Expr input_for(const Expr& o, const Expr& c) const {
    return groups == 1 ? c : ir::simplify(floordiv(o, group_width()) * inputs_per_group + c);
  }
  /// Visibly positive, so that a division by it is cheap and can be inverted.
  Expr group_width() const { return maximum(outputs_per_group, 1); }
};

/// Checks what both directions share, and returns the number of groups.
std::int64_t checked_groups(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor& weight = call.input(1);
  expect_rank_at_least(x, 3);
  expect_rank(weight, x.rank());
  for (const Tensor& input : call.inputs()) expect_numbers(input);
  const std::int64_t groups = positive_integer(call, "groups");
  call.require(
      weight.shape()[0] % groups == 0,
      fmt::format("{} groups do not divide the first extent of {}, {{}}", groups, weight.name()),
      {weight.shape()[0]});
  return groups;
}

/// The sample and the weight of one term of the sum, for the result's index, a channel within its
/// group, and a tap.
using Term = std::function<std::pair<Expr, Expr>(const Indices&, const Expr&, const Indices&)>;

Tensor correlate(const Call& call, const Channels& channels, const Expr& outputs,
                 const Shape& steps, const Term& term) {
  std::vector<Axis> axes{axis(call.input(0).shape()[0], "b"), axis(outputs, "o")};
  for (const Axis& position : spatial_axes(steps, "")) axes.push_back(position);
  std::vector<Axis> summed = spatial_axes(part_of(call.input(1).shape(), 2), "r");
  const Indices taps = indices_of(summed);
  Expr c = 0;
  if (!is_constant(channels.inputs_per_group, 1)) {
    c = *summed.insert(summed.begin(), axis(channels.inputs_per_group, "rc"));
  }

  const DType dtype = common_type(call.inputs());
  const auto [sample, weight] = term(indices_of(axes), c, taps);
  Expr value = sum(widened(sample, dtype) * widened(weight, dtype), summed);
  if (call.inputs().size() > 2) {
    const Tensor& bias = call.input(2);
    expect_rank(bias, 1);
    call.require(
        bias.shape()[0] == outputs,
        fmt::format("{} has {{}} elements, but there are {{}} output channels", bias.name()),
        {bias.shape()[0], outputs});
    value = value + widened(bias(axes[1]), dtype);
  }
  return compute(axes, cast(value, dtype), call.name());
}

Tensors conv(const Call& call) {
  const std::int64_t groups = checked_groups(call);
  const Tensor& x = call.input(0);
  const Tensor& weight = call.input(1);
  const Channels channels{groups, weight.shape()[1],
                          ir::simplify(floordiv(weight.shape()[0], groups))};
  call.require(x.shape()[1] == channels.inputs_per_group * groups,
               fmt::format("{} has {{}} channels, but {} takes {{}}", x.name(), weight.name()),
               {x.shape()[1], channels.inputs_per_group * groups});

  const std::vector<Slide> slides = slides_of(call, part_of(weight.shape(), 2));
  const Tensor source = padded(x, slides, constant(0, x.dtype()), call.name("padded"));
  const Term term = [&](const Indices& at, const Expr& c, const Indices& taps) {
    Indices from{at[0], channels.input_for(at[1], c)};
    for (std::size_t d = 0; d < taps.size(); ++d)
      from.push_back(slides[d].reach(at[d + 2], taps[d]));
    return std::pair(source(from), weight(joined({at[1], c}, taps)));
  };
  return {correlate(call, channels, weight.shape()[0], steps_of(call, x, slides), term)};
}

/// `x` with zeros between and around its elements, so that a plain window over it, with the filter
/// reversed, gives a result of `extents`.
Tensor zero_stuffed(const Call& call, const std::vector<Slide>& slides, const Shape& extents) {
  const Tensor& x = call.input(0);
  Shape shape = part_of(x.shape(), 0, 2);
  for (std::size_t d = 0; d < slides.size(); ++d)
    shape.push_back(extents[d] + slides[d].span() - 1);
  return tabulate(shape, call.name("spread"), [&](Indices at) {
    std::vector<Expr> inside;
    for (std::size_t d = 0; d < slides.size(); ++d) {
      const Slide& slide = slides[d];
      const Expr offset = ir::simplify(at[d + 2] - (slide.span() - 1 - slide.before));
      at[d + 2] = ir::simplify(floordiv(offset, slide.stride));
      inside.insert(inside.end(), {offset >= 0, at[d + 2] < x.shape()[d + 2]});
      if (slide.stride > 1) inside.push_back(offset % slide.stride == 0);
    }
    return select(ir::conjunction(inside), x(at), 0);
  });
}

Tensors conv_transpose(const Call& call) {
  const std::int64_t groups = checked_groups(call);
  const Tensor& x = call.input(0);
  const Tensor& weight = call.input(1);
  require_same_extent(call, x, 1, weight, 0);
  const Channels channels{groups, ir::simplify(floordiv(weight.shape()[0], groups)),
                          weight.shape()[1]};

  const std::vector<Slide> slides = slides_of(call, part_of(weight.shape(), 2));
  const std::vector<std::int64_t> extra = per_dimension(call, "output_padding", slides.size(), 0);
  Shape extents;
  for (std::size_t d = 0; d < slides.size(); ++d) {
    const Slide& slide = slides[d];
    extents.push_back(ir::simplify((x.shape()[d + 2] - 1) * slide.stride + slide.span() -
                                   slide.before - slide.after + extra[d]));
  }
  const Tensor source = zero_stuffed(call, slides, extents);
  const Term term = [&](const Indices& at, const Expr& c, const Indices& taps) {
    const Expr channel = channels.input_for(at[1], c);
    Indices from{at[0], channel};
    for (std::size_t d = 0; d < taps.size(); ++d) {
      from.push_back(ir::simplify(at[d + 2] + (slides[d].taps - 1 - taps[d]) * slides[d].dilation));
    }
    const Expr within = groups == 1 ? at[1] : ir::simplify(at[1] % channels.group_width());
    return std::pair(source(from), weight(joined({channel, within}, taps)));
  };
  return {correlate(call, channels, ir::simplify(weight.shape()[1] * groups), extents, term)};
}

}  // namespace

std::vector<Operator> convolution_operators() {
  std::vector<Operator::Parameter> transposed = convolution_attributes();
  transposed.push_back({"output_padding", Kind::Integers, 0});
  return {
      {"conv",
       "Cross-correlation in any number of dimensions; weight is [out, in / groups, taps...].",
       {"x", "weight", "bias?"},
       convolution_attributes(),
       conv},
      {"conv_transpose",
       "The transpose of conv; weight is [in, out / groups, taps...].",
       {"x", "weight", "bias?"},
       transposed,
       conv_transpose},
  };
}

}  // namespace texc::ops
