#include <algorithm>
#include <span>

#include "ir/simplify.h"
#include "ir/walk.h"
#include "ops/library.h"
#include "ops/shapes.h"
#include "ops/types.h"

namespace texc::ops {
namespace {

/// No tensor is this long, so callers use such a bound or step to mean "to the end".
constexpr std::int64_t beyond_any_extent = std::int64_t{1} << 59;

/// A bound of a slice as Python reads it: from the end if negative, and kept within `lo..hi`.
Expr slice_bound(const Expr& bound, const Expr& extent, const Expr& lo, const Expr& hi) {
  if (const std::optional<std::int64_t> value = to_integer(bound)) {
    if (*value >= beyond_any_extent) return hi;
    if (*value <= -beyond_any_extent) return lo;
  }
  return ir::simplify(select(bound < 0, maximum(bound + extent, lo), minimum(bound, hi)));
}

Tensors slice(const Call& call) {
  const Tensor& x = call.input(0);
  const Shape starts = call.sizes("start");
  const Shape stops = call.sizes("stop");
  const std::vector<std::int64_t> axes =
      call.has("axis") ? call.integers("axis") : axis_range(0, std::ssize(starts));
  std::vector<std::int64_t> steps = call.integers("step");
  if (steps.size() == 1) steps.resize(starts.size(), steps.front());
  if (stops.size() != starts.size() || axes.size() != starts.size() ||
      steps.size() != starts.size()) {
    fail("start, stop, axis and step must be equally long, but have {}, {}, {} and {} values",
         starts.size(), stops.size(), axes.size(), steps.size());
  }

  const std::vector<int> sliced = dimensions(axes, x.rank());
  Shape shape = x.shape();
  Indices firsts;
  for (std::size_t i = 0; i < sliced.size(); ++i) {
    if (steps[i] == 0) fail("a step cannot be 0");
    const std::int64_t step = steps[i] =
        std::clamp(steps[i], -beyond_any_extent, beyond_any_extent);
    const Expr extent = shape[sliced[i]];
    const int back = step < 0 ? 1 : 0;
    firsts.push_back(slice_bound(starts[i], extent, -back, extent - back));
    const Expr stop = slice_bound(stops[i], extent, -back, extent - back);
    const Expr distance = step > 0 ? stop - firsts[i] : firsts[i] - stop;
    shape[sliced[i]] = floordiv(maximum(distance, 0) + (std::abs(step) - 1), std::abs(step));
  }
  return {tabulate(shape, call.name(), [&](Indices at) {
    for (std::size_t i = 0; i < sliced.size(); ++i) {
      at[sliced[i]] = ir::simplify(firsts[i] + at[sliced[i]] * steps[i]);
    }
    return x(at);
  })};
}

/// Where each of some parts begins when they lie end to end, and where the last one ends.
Indices offsets_of(const Shape& extents) {
  Indices offsets{0};
  for (const Expr& extent : extents) offsets.push_back(ir::simplify(offsets.back() + extent));
  return offsets;
}

Tensors split(const Call& call) {
  const Tensor& x = call.input(0);
  const int d = dimension(call.integer("axis"), x.rank());
  const Shape extents = call.sizes("sizes");
  if (extents.empty()) fail("sizes cannot be empty");
  const Indices offsets = offsets_of(extents);
  call.require(
      offsets.back() == x.shape()[d],
      fmt::format("the sizes add up to {{}}, but {} has {{}} in dimension {}", x.name(), d),
      {offsets.back(), x.shape()[d]});
  Tensors parts;
  for (std::size_t i = 0; i < extents.size(); ++i) {
    call.require(extents[i] >= 0, "a size cannot be negative, but is {}", {extents[i]});
    parts.push_back(tabulate(with(x.shape(), d, extents[i]), call.name(i), [&](const Indices& at) {
      return x(with(at, d, ir::simplify(at[d] + offsets[i])));
    }));
  }
  return parts;
}

/// `parts` end to end along dimension `d`. `offsets` has the start of each, and then the end.
Tensor joined_parts(std::span<const Tensor> parts, const Indices& offsets, int d, DType dtype,
                    const std::string& name) {
  return tabulate(with(parts[0].shape(), d, offsets.back()), name, [&](const Indices& at) {
    const std::function<Expr(std::size_t, std::size_t)> among = [&](std::size_t lo,
                                                                    std::size_t hi) {
      const std::size_t middle = (lo + hi) / 2;
      if (middle > lo) return select(at[d] < offsets[middle], among(lo, middle), among(middle, hi));
      return cast(parts[lo](with(at, d, ir::simplify(at[d] - offsets[lo]))), dtype);
    };
    return among(0, parts.size());
  });
}

Indices offsets_along(std::span<const Tensor> parts, int d) {
  Shape extents;
  for (const Tensor& part : parts) extents.push_back(part.shape()[d]);
  return offsets_of(extents);
}

/// `offsets_along` with each offset in a scalar stage, so that the readers of the result need not
/// reason about a long sum of sizes.
Indices stored_offsets_along(const Call& call, int d) {
  Indices offsets{0};
  for (const Tensor& part : call.inputs())
    offsets.push_back(filled({}, offsets.back() + part.shape()[d], call.name("end"))());
  offsets.back() = size_from(offsets.back(), call.name("length"));
  return offsets;
}

/// The time to compile one stage is quadratic in the number of its parts, and cubic in that of the
/// symbolic ones, whose offsets are long sums. Beyond these counts, parts are first joined in runs,
/// at the price of a second copy.
constexpr std::size_t max_parts = 256;
constexpr std::ptrdiff_t max_symbolic_parts = 32;
/// A run is within both limits, whatever its parts are.
constexpr std::size_t parts_in_a_run = max_symbolic_parts;
/// With more parts whose length comes from data, the offsets are stored.
constexpr std::ptrdiff_t max_computed_parts = 8;

Tensors joined_in_runs(std::span<const Tensor> parts, int d, DType dtype, const std::string& name) {
  Tensors runs;
  while (!parts.empty()) {
    const std::span<const Tensor> run = parts.first(std::min(parts.size(), parts_in_a_run));
    runs.push_back(joined_parts(run, offsets_along(run, d), d, dtype, name));
    parts = parts.subspan(run.size());
  }
  return runs;
}

Tensors concat(const Call& call) {
  Tensors parts = call.inputs();
  const int d = dimension(call.integer("axis"), parts[0].rank());
  for (const Tensor& part : parts) {
    expect_rank(part, parts[0].rank());
    for (int other = 0; other < part.rank(); ++other) {
      if (other != d) require_same_extent(call, parts[0], other, part, other);
    }
  }
  const DType dtype = common_type(parts);

  const auto is_computed = [&](const Tensor& part) { return part.shape()[d]->has_computed_size; };
  if (std::ranges::count_if(parts, is_computed) > max_computed_parts)
    return {joined_parts(parts, stored_offsets_along(call, d), d, dtype, call.name())};

  const auto is_symbolic = [&](const Tensor& part) { return !to_integer(part.shape()[d]); };
  while (parts.size() > max_parts || std::ranges::count_if(parts, is_symbolic) > max_symbolic_parts)
    parts = joined_in_runs(parts, d, dtype, call.name("run"));
  return {joined_parts(parts, offsets_along(parts, d), d, dtype, call.name())};
}

Expr only_element(const Tensor& x) {
  if (!is_constant(product_of(x.shape()), 1)) fail("{} must have one element", x.name());
  return x(Indices(x.shape().size(), 0));
}

enum class PadMode : std::uint8_t { Constant, Reflect, Edge, Wrap };

/// The element of `0..extent` that stands at `position`, which may lie up to `reach` outside.
Expr source_of_padding(PadMode mode, const Expr& position, const Expr& extent, const Expr& reach) {
  const auto nearest = [&](const Expr& e) { return clamp(e, 0, extent - 1); };
  if (mode == PadMode::Edge) return nearest(position);
  if (mode == PadMode::Wrap) return position % extent;
  // One reflection needs no division. The outer clamp changes nothing, but proves the range.
  if (ir::Simplifier().proves(reach < extent)) return nearest(2 * nearest(position) - position);
  const Expr period = maximum(2 * (extent - 1), 1);
  return minimum(position % period, period - position % period);
}

Tensors pad(const Call& call) {
  const Tensor& x = call.input(0);
  const Shape before = call.sizes("before");
  const Shape after = call.sizes("after");
  const auto mode =
      choice_as<PadMode>("mode", call.text("mode"), {"constant", "reflect", "edge", "wrap"});
  if (before.size() != after.size()) {
    fail("before and after must be equally long, but have {} and {} values", before.size(),
         after.size());
  }
  expect_rank_at_least(x, static_cast<int>(before.size()));
  const Expr fill = call.inputs().size() > 1 ? only_element(call.input(1)) : call.number("value");

  const std::size_t first = x.shape().size() - before.size();
  Shape shape = x.shape();
  for (std::size_t i = 0; i < before.size(); ++i)
    shape[first + i] = shape[first + i] + before[i] + after[i];
  return {tabulate(shape, call.name(), [&](Indices at) {
    std::vector<Expr> inside;
    for (std::size_t i = 0; i < before.size(); ++i) {
      const Expr& extent = x.shape()[first + i];
      Expr& position = at[first + i];
      position = ir::simplify(position - before[i]);
      const bool grows_front = !ir::Simplifier().proves(before[i] <= 0);
      const bool grows_back = !ir::Simplifier().proves(after[i] <= 0);
      if (mode == PadMode::Constant) {
        if (grows_front) inside.push_back(position >= 0);
        if (grows_back) inside.push_back(position < extent);
      } else if (grows_front || grows_back) {
        call.require(extent > 0, fmt::format("{} is empty in dimension {}", x.name(), first + i));
        position =
            ir::simplify(source_of_padding(mode, position, extent, maximum(before[i], after[i])));
      }
    }
    if (inside.empty()) return x(at);
    return select(ir::conjunction(inside), x(at), cast(fill, x.dtype()));
  })};
}

Operator triangle(const char* name, const char* summary, bool upper) {
  const auto define = [upper](const Call& call) {
    const Tensor& x = call.input(0);
    expect_rank_at_least(x, 2);
    Expr diagonal = call.size("diagonal");
    if (call.inputs().size() > 1) {
      expect_integers(call.input(1));
      diagonal = only_element(call.input(1));
    }
    return Tensors{tabulate(x.shape(), call.name(), [&](const Indices& at) {
      const Expr offset = at.back() - at.end()[-2];
      return select(upper ? offset >= diagonal : offset <= diagonal, x(at), constant(0, x.dtype()));
    })};
  };
  return {name, summary, {"x", "offset?"}, {{"diagonal", Kind::Size, 0}}, define};
}

}  // namespace

std::vector<Operator> slicing_operators() {
  return {
      {"slice",
       "x[start:stop:step], as Python, along the given axes or the first ones.",
       {"x"},
       {{"start", Kind::Sizes},
        {"stop", Kind::Sizes},
        {"axis", Kind::Integers, none()},
        {"step", Kind::Integers, 1}},
       slice},
      {"split",
       "Cuts x into parts of these sizes, a result each.",
       {"x"},
       {{"sizes", Kind::Sizes}, {"axis", Kind::Integer, 0}},
       split},
      {"concat",
       "Joins tensors along an axis.",
       {"parts..."},
       {{"axis", Kind::Integer, 0}},
       concat},
      {"pad",
       R"(Grows the last dimensions, or crops if negative; mode may be "reflect", "edge" or "wrap".)",
       {"x", "fill?"},
       {{"before", Kind::Sizes},
        {"after", Kind::Sizes},
        {"mode", Kind::Text, "constant"},
        {"value", Kind::Number, 0}},
       pad},
      triangle("tril", "Each matrix of x with zeros above a diagonal.", false),
      triangle("triu", "Each matrix of x with zeros below a diagonal.", true),
  };
}

}  // namespace texc::ops
