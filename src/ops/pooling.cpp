#include "ir/simplify.h"
#include "ops/library.h"
#include "ops/means.h"
#include "ops/types.h"
#include "ops/window.h"

namespace texc::ops {
namespace {

struct Pool {
  std::vector<Slide> slides;  ///< As the caller gave them.
  std::vector<Axis> axes;     ///< Of the result.
  std::vector<Axis> taps;
  Expr sample;  ///< What a tap sees.
};

Pool pool_of(const Call& call, const Expr& fill) {
  const Tensor& x = call.input(0);
  expect_rank_at_least(x, 3);
  const std::vector<std::int64_t> kernel = per_dimension(call, "kernel", x.shape().size() - 2, 1);
  const Shape taps(kernel.begin(), kernel.end());
  Pool pool{slides_of(call, taps),
            {axis(x.shape()[0], "b"), axis(x.shape()[1], "c")},
            spatial_axes(taps, "r"),
            {}};

  // With ceil_mode a last window may overhang the padding, if it starts before that.
  std::vector<Slide> slides = pool.slides;
  if (call.flag("ceil_mode")) {
    for (Slide& slide : slides) {
      slide.after = ir::simplify(minimum(slide.after + slide.stride, slide.span()) - 1);
    }
  }
  Indices from = indices_of(pool.axes);
  for (const Axis& position : spatial_axes(steps_of(call, x, slides), "")) {
    const std::size_t d = pool.axes.size() - 2;
    from.push_back(slides[d].reach(position, pool.taps[d]));
    pool.axes.push_back(position);
  }
  pool.sample = padded(x, slides, fill, call.name("padded"))(from);
  return pool;
}

Tensors max_pool(const Call& call) {
  expect_ordered(call.input(0));
  const Pool pool = pool_of(call, min_value(call.input(0).dtype()));
  return {compute(pool.axes, max(pool.sample, pool.taps), call.name())};
}

Tensors max_pool_indices(const Call& call) {
  const Tensor& x = call.input(0);
  expect_ordered(x);
  const Pool pool = pool_of(call, min_value(x.dtype()));
  const Tensor peaks = compute(pool.axes, max(pool.sample, pool.taps), call.name("peak"));
  const Shape plane = part_of(x.shape(), 2);
  Indices place;
  Expr is_peak = pool.sample == peaks(indices_of(pool.axes)) || isnan(pool.sample);
  for (std::size_t d = 0; d < plane.size(); ++d) {
    const Slide& slide = pool.slides[d];
    place.push_back(slide.reach(pool.axes[d + 2], pool.taps[d]) - slide.before);
    is_peak = is_peak && place[d] >= 0 && place[d] < plane[d];
  }
  const Expr first = min(raveled(place, plane), pool.taps, is_peak);
  return {compute(pool.axes, select(first == max_value(Int64), -1, first), call.name())};
}

Tensors avg_pool(const Call& call) {
  const Tensor& x = call.input(0);
  expect_float(x);
  const Pool pool = pool_of(call, 0);
  const bool counts_padding = call.flag("count_include_pad");
  Expr count = 1;
  for (std::size_t d = 0; d < pool.slides.size(); ++d) {
    const Slide& slide = pool.slides[d];
    if ((!slide.is_padded() || counts_padding) && !call.flag("ceil_mode")) {
      count = count * slide.taps;
      continue;
    }
    // The taps before `limit`, in a window that starts at `start`.
    const Expr start = pool.axes[d + 2] * slide.stride - slide.before;
    const auto taps_before = [&](const Expr& limit) {
      return clamp(floordiv(limit - start + (slide.dilation - 1), slide.dilation), 0, slide.taps);
    };
    const Expr& extent = x.shape()[d + 2];
    count = count * (counts_padding ? taps_before(extent + slide.after)
                                    : taps_before(extent) - taps_before(0));
  }
  return {
      compute(pool.axes, Mean(x.dtype(), count).over(pool.sample, pool.taps, count), call.name())};
}

Operator global(const char* name, const char* summary, const char* reduction) {
  return {name, summary, {"x"}, {}, [reduction](const Call& call) {
            expect_rank_at_least(call.input(0), 3);
            const std::vector<std::int64_t> spatial = axis_range(2, call.input(0).rank());
            return apply_operator(reduction, call.inputs(), {{"axis", spatial}, {"keepdims", true}},
                                  {call.name()});
          }};
}

}  // namespace

std::vector<Operator> pooling_operators() {
  const std::vector<Operator::Parameter> window{{"kernel", Kind::Integers},
                                                {"stride", Kind::Integers, none()},
                                                {"padding", Kind::Sizes, 0},
                                                {"dilation", Kind::Integers, 1},
                                                {"ceil_mode", Kind::Flag, false}};
  std::vector<Operator::Parameter> average = window;
  average.push_back({"count_include_pad", Kind::Flag, false});
  return {
      {"max_pool",
       "The greatest element of each window; the stride is the kernel's size unless given.",
       {"x"},
       window,
       max_pool},
      {"max_pool_indices",
       "The row-major position, within its channel, of the first greatest element of each window.",
       {"x"},
       window,
       max_pool_indices},
      {"avg_pool", "The mean of each window.", {"x"}, average, avg_pool},
      global("global_max_pool", "The greatest element of each channel.", "reduce_max"),
      global("global_avg_pool", "The mean of each channel.", "reduce_mean"),
  };
}

}  // namespace texc::ops
