// Winograd's form takes fewer multiplications, but they are of `int16`, and the weights grow. So it
// pays where a CPU has no exact instruction for bytes, and the channels are many.
//
// It is priced by a formula and not by a trial, as the stages have no layouts yet.

#include <algorithm>
#include <cmath>

#include "autoschedule/cpu/cost/machine.h"
#include "autoschedule/cpu/rules.h"
#include "schedule/convolution.h"
#include "schedule/primitives/new_nests.h"
#include "schedule/quantised/factors.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

/// The time to fetch the plain weights, which in a whole model come from memory in each call.
/// Prices are for the large guess at symbolic sizes, but that work may come as many small calls.
double weights_cycles(ScheduleBuilder& builder, const Nest& nest, const Convolution& convolution) {
  const double calls = builder.points(nest.axes) / builder.points(nest.axes, Guess::Modest);
  return calls * builder.points(axes_used(nest, {convolution.weight})) /
         machine_of(builder.target()).memory.bytes_per_cycle;
}

double winograd_cycles(ScheduleBuilder& builder, const Nest& nest, const Convolution& convolution,
                       std::int64_t results) {
  const Target& target = builder.target();
  const Machine& machine = machine_of(target);
  const auto terms = static_cast<double>(results + Convolution::taps - 1);
  double per_position = 1;
  double per_tap = 1;
  for (const Convolution::Window& window : convolution.windows) {
    const double extent = builder.points({window.position}, Guess::Modest);
    per_position *= terms * std::ceil(extent / static_cast<double>(results)) / extent;
    per_tap *= terms / Convolution::taps;
  }
  const double taps = std::pow(Convolution::taps, convolution.windows.size());
  // The passes take the channels of a place two vectors at a time.
  const auto in_vectors = [&](double bytes) {
    return std::ceil(bytes / (2 * target.vector_bytes)) * 2 * target.vector_bytes;
  };
  std::vector<Axis> outputs = nest.axes;
  std::erase_if(outputs, [&](const Axis& axis) { return uses(convolution.data, axis); });
  const double places = builder.points(nest.axes) / builder.points(outputs) * per_position;
  const double channels = builder.points(nest.reduce_axes) / taps;
  const double bytes = places * (in_vectors(channels * size_of(Int16)) +
                                 in_vectors(builder.points(outputs) * size_of(Int32)));

  // Two products are a multiplication and an addition, which mostly finds a free port.
  const double multiplying = builder.points(nest) / taps * per_position * 0.6 * size_of(Int32) /
                             target.vector_bytes / machine.arithmetic_ports;
  // Each pass takes about a cycle for each term of a vector, and goes through the outer cache.
  const double per_byte = terms / target.vector_bytes + 1 / machine.l3.bytes_per_cycle;
  const auto passes = static_cast<double>(convolution.windows.size());
  return multiplying + passes * (bytes * per_byte + 2 * machine.fork) +
         weights_cycles(builder, nest, convolution) * per_tap * size_of(Int16);
}

}  // namespace

std::optional<NestId> consider_winograd(ScheduleBuilder& builder, NestId id, double plain_cycles) {
  const Plan& plan = builder.plan();
  const Nest& nest = plan[id];
  if (nest.reduce_axes.size() < 2 ||
      std::ranges::count(builder.target().dot_instructions, "vpmaddwd") == 0)
    return std::nullopt;
  const std::vector<Expr> factors = factors_of(plan, nest).integers;
  if (factors.size() != 2) return std::nullopt;
  for (const Axis& axis : nest.axes) {
    const Convolution convolution = Convolution::along(nest, axis, factors);
    if (convolution.windows.empty() || !reads_only_constants(plan, convolution.weight)) continue;
    const LoopId loop{id, axis};
    std::vector<std::int64_t> candidates{1};
    std::vector<double> prices{plain_cycles + weights_cycles(builder, nest, convolution)};
    for (const std::int64_t results : {2, 3, 4}) {
      if (!obstacle_to_integer_winograd(plan, loop, results).empty()) continue;
      candidates.push_back(results);
      prices.push_back(winograd_cycles(builder, nest, convolution, results));
    }
    const std::int64_t results = candidates[builder.choose(id, "the windows", prices)];
    if (results == 1) break;
    builder.explain(
        "Neighbouring windows of {} share multiplications, which is exact for integers.",
        nest.name);
    const NestId products = builder.apply<integer_winograd>(loop, results);
    for (NestId each = products; each != id; each = plan.readers(each).front())
      builder.keep_in_tiles(each);
    return products;
  }
  return std::nullopt;
}

}  // namespace texc::autoschedule
