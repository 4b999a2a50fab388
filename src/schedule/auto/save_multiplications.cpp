#include <algorithm>
#include <cmath>

#include "schedule/auto/rules.h"
#include "schedule/primitives/winograd.h"

namespace texc::schedule {

using namespace ir;

namespace {

/// The transforms cost about as much as this many multiply-adds for each value that they make of
/// the data, and for each product that they sum up.
constexpr double cost_of_data = 10;
constexpr double cost_of_product = 8;
/// Bringing a weight from memory takes as long as this many.
constexpr double cost_of_weight = 14;
/// The transformed weights take memory and time to build, so the gain must be clear.
constexpr double least_gain = 1.25;

bool pays(Draft& draft, const Nest& nest, const Convolution& convolution) {
  const auto is_constant = [&](const Expr& load) { return draft.is_constant(buffer_of(load)); };
  if (!std::ranges::all_of(collect({convolution.weight}, Op::Load), is_constant)) return false;

  // The products are matrix products with their vectors along the last loop.
  const Expr& last = nest.loops[nest.axes.size() - 1].axis;
  if (!uses(convolution.weight, last) || uses(convolution.data, last)) return false;
  std::vector<Axis> rows = nest.axes;
  std::erase_if(rows, [&](const Axis& axis) { return uses(convolution.weight, axis); });
  const double columns = draft.points(nest.axes) / draft.points(rows);
  double tiles = draft.points(rows);
  double depth = draft.points(nest.reduce_axes);
  for (const auto& [position, tap] : convolution.windows) {
    const double extent = draft.points({position});
    tiles *= std::ceil(extent / 2) / extent;
    depth /= 3;
  }
  const double each = std::max(tiles, cost_of_weight) * depth * columns +
                      tiles * (depth * cost_of_data + columns * cost_of_product);
  return least_gain * each * std::pow(4, convolution.windows.size()) < draft.points(nest);
}

}  // namespace

void save_multiplications(Draft& draft) {
  const Plan& plan = draft.plan();
  for (const NestId id : std::vector(plan.order())) {
    const Nest& nest = plan[id];
    for (std::size_t d = 0; d < nest.axes.size() && nest.reduces(); ++d) {
      std::string obstacle;
      const std::optional<Convolution> convolution = convolution_along(nest, d, obstacle);
      if (!convolution || draft.is_constant(id) || !pays(draft, nest, *convolution)) continue;
      draft.explain("{} has constant weights, so neighbouring windows share multiplications.",
                    nest.name);
      draft.add_stages(fmt::format("winograd {}.{}", nest.name, name_of(nest.axes[d])), id);
    }
  }
}

}  // namespace texc::schedule
