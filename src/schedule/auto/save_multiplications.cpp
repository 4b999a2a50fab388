#include "schedule/auto/save_multiplications.h"

#include <algorithm>
#include <cmath>

#include "ir/simplify.h"
#include "schedule/auto/rules.h"
#include "schedule/primitives/winograd.h"

namespace texc::schedule {

using namespace ir;

namespace {

/// What the rest costs beside the products, in multiply-adds.
struct Costs {
  double of_data;     ///< For each transformed value.
  double of_product;  ///< For each one that is summed up.
  double of_weight;
};
/// Constant weights are only brought from memory, while the products go on.
constexpr Costs with_constant_weights{10, 8, 14};
/// Others are transformed, and the data and the results are transposed too.
constexpr Costs with_changing_weights{16, 14, 14};
/// The form takes memory and time to build, so the gain must be clear.
constexpr double least_gain = 1.25;
/// Symbolic sizes take it from these many channels, and pairs of results in an image.
constexpr std::int64_t least_channels = 48;
constexpr std::int64_t least_tiles = 32;
/// They transform a whole image at once, which must not outgrow the caches by far.
constexpr std::int64_t most_tiles = 4096;

/// A convolution's products as matrix products.
struct Shape {
  Expr tiles = make_index(1);
  Expr depth = make_index(1);
  Expr columns = make_index(1);
  Expr batch = make_index(1);  ///< A symbolic extent that multiplies `tiles`, and may be 1.

  Shape(const Nest& nest, const Convolution& convolution) {
    const auto slides = [&](const Axis& axis, Axis Convolution::Window::* part) {
      return std::ranges::any_of(convolution.windows,
                                 [&](const auto& window) { return (window.*part).same_as(axis); });
    };
    for (const Axis& axis : nest.axes) {
      const Expr extent = axis.hi() - axis.lo();
      if (uses(convolution.weight, axis)) {
        columns = columns * extent;
      } else if (slides(axis, &Convolution::Window::position)) {
        tiles = tiles * floordiv(extent + 1, 2);
      } else {
        Expr& count = is_const(simplify(extent)) ? tiles : batch;
        count = count * extent;
      }
    }
    for (const Axis& axis : nest.reduce_axes) {
      if (!slides(axis, &Convolution::Window::tap)) depth = depth * (axis.hi() - axis.lo());
    }
    for (Expr* extent : {&tiles, &depth, &columns}) *extent = simplify(*extent);
  }
};

bool has_constant_weights(const Draft& draft, const Convolution& convolution) {
  return std::ranges::all_of(collect({convolution.weight}, Op::Load),
                             [&](const Expr& load) { return draft.is_constant(buffer_of(load)); });
}

bool pays(Draft& draft, const Nest& nest, const Convolution& convolution) {
  const Shape shape(nest, convolution);
  const auto estimate = [&](const Expr& e) { return static_cast<double>(draft.estimate(e)); };
  const bool is_constant = has_constant_weights(draft, convolution);
  const Costs& costs = is_constant ? with_constant_weights : with_changing_weights;
  const double batch = estimate(shape.batch);
  const double tiles = estimate(shape.tiles) * (is_constant ? batch : 1);
  const double depth = estimate(shape.depth);
  const double columns = estimate(shape.columns);
  const double each =
      (is_constant ? std::max(tiles, costs.of_weight) : tiles + costs.of_weight) * depth * columns +
      tiles * (depth * costs.of_data + columns * costs.of_product);
  const double plain = draft.points(nest) / (is_constant ? 1 : batch);
  return least_gain * each * std::pow(4, convolution.windows.size()) < plain;
}

/// A convolution with changing weights, and the sizes at which Winograd's form pays.
struct Candidate {
  Convolution convolution;
  std::size_t weights_axis;
  Expr condition;
};

std::optional<Candidate> candidate_of(Draft& draft, NestId id) {
  // With a third window, a transform would no longer fit the registers.
  constexpr std::size_t max_windows = 2;
  const Nest& nest = draft.plan()[id];
  std::optional<Convolution> found;
  for (std::size_t d = 0; d < nest.axes.size() && nest.reduces(); ++d) {
    std::string obstacle;
    if (!found || found->windows.size() > max_windows) found = convolution_along(nest, d, obstacle);
  }
  const auto is_plain_load = [](const Expr& e) { return e->op == Op::Load && !e->needs_guard; };
  if (!found || found->windows.size() > max_windows || has_constant_weights(draft, *found) ||
      !is_plain_load(found->data) || !is_plain_load(found->weight) ||
      buffer_of(found->data) == buffer_of(found->weight) ||
      found->windows.size() == nest.reduce_axes.size() || nest.is_unbounded()) {
    return std::nullopt;
  }
  const auto is_followed = [&](const Axis& axis) { return uses(found->weight, axis); };
  const auto is_shared = [&](const Axis& axis) {
    return is_const(axis.hi(), 1) || (is_followed(axis) && uses(found->data, axis));
  };
  const auto own = std::ranges::find_if(nest.axes, is_followed);
  if (std::ranges::count_if(nest.axes, is_followed) != 1 || uses(found->data, *own) ||
      position(found->weight->operands, *own) < 0 ||
      !std::ranges::all_of(nest.reduce_axes, is_shared)) {
    return std::nullopt;
  }

  const Shape shape(nest, *found);
  Expr condition = pays(draft, nest, *found);
  if (!is_const(shape.tiles) || !is_const(shape.depth) || !is_const(shape.columns)) {
    condition = simplify(conjunction(
        {found->windows.size() == max_windows, shape.depth >= least_channels,
         shape.columns >= least_channels, shape.tiles >= least_tiles, shape.tiles <= most_tiles}));
  }
  return Candidate{std::move(*found), static_cast<std::size_t>(own - nest.axes.begin()), condition};
}

/// The products are matrix products with their vectors along the last loop.
bool ends_with_weights_axis(const Nest& nest, const Convolution& convolution) {
  const Expr& last = nest.loops[nest.axes.size() - 1].axis;
  return uses(convolution.weight, last) && !uses(convolution.data, last);
}

void transform(Draft& draft, NestId id, const Convolution& convolution) {
  const Nest& nest = draft.plan()[id];
  draft.explain("Neighbouring windows of {} share multiplications.", nest.name);
  draft.add_stages(
      fmt::format("winograd {}.{}", nest.name, name_of(convolution.windows.front().position)), id);
}

void consider_constant_weights(Draft& draft, NestId id) {
  const Nest& nest = draft.plan()[id];
  for (std::size_t d = 0; d < nest.axes.size() && nest.reduces(); ++d) {
    std::string obstacle;
    const std::optional<Convolution> found = convolution_along(nest, d, obstacle);
    if (found && has_constant_weights(draft, *found) && ends_with_weights_axis(nest, *found) &&
        pays(draft, nest, *found)) {
      transform(draft, id, *found);
    }
  }
}

void consider_changing_weights(Draft& draft, NestId id) {
  const Nest& nest = draft.plan()[id];
  const std::optional<Candidate> candidate = candidate_of(draft, id);
  if (!candidate || is_const(candidate->condition, 0)) return;
  if (!draft.assumes(candidate->condition)) {
    draft.variants.push_back({candidate->condition,
                              {},
                              fmt::format("{} is large enough for Winograd's form.", nest.name)});
  } else if (ends_with_weights_axis(nest, candidate->convolution)) {
    std::vector<Expr> windows;
    for (const auto& window : candidate->convolution.windows) windows.push_back(window.position);
    transform(draft, id, candidate->convolution);
    tile_winograd(draft, id, windows);
  }
}

}  // namespace

std::optional<std::size_t> axis_of_changing_weights(Draft& draft, NestId id) {
  const std::optional<Candidate> candidate = candidate_of(draft, id);
  if (!candidate || !draft.assumes(candidate->condition)) return std::nullopt;
  return candidate->weights_axis;
}

void save_multiplications(Draft& draft) {
  for (const NestId id : std::vector(draft.plan().order())) {
    if (draft.is_constant(id)) continue;
    consider_constant_weights(draft, id);
    consider_changing_weights(draft, id);
  }
}

}  // namespace texc::schedule
