#include "autoschedule/gpu/contraction.h"
#include "autoschedule/gpu/rules.h"
#include "ir/integer_ops.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

/// The results of a block whose threads still reuse what they load.
constexpr double results_per_block = 64 * 64;
/// A part of the reduction has at least this many steps, to pay for storing its results.
constexpr std::int64_t least_part = 512;

/// Where results are too few for the device, gives runs of the outermost reduce loop results of
/// their own. Returns the nest that computes those.
std::optional<NestId> factor_reduction(ScheduleBuilder& builder, const Contraction& contraction) {
  const Nest& nest = builder.plan()[contraction.id];
  const Dimension outermost = dimensions_of(contraction.analysis, Role::Reduce).front();
  const double blocks = std::max(builder.points(nest.axes) / results_per_block, 1.0);
  const double idle = gpu_of(builder).multiprocessors / blocks;
  const double reduction_extent = builder.points(nest.reduce_axes);
  const std::int64_t parts =
      power_of_two_for(std::min(idle, reduction_extent / least_part / 2), outermost.extent);
  if (!contraction.analysis.is_fixed() || parts < parts_worth_a_launch) return std::nullopt;

  builder.explain("{} has few results, so {} blocks share each.", nest.name, parts);
  LoopId part = outermost.loops.front();
  const auto steps = static_cast<double>(ceil_div(outermost.extent, parts));
  split_off(builder, part, power_of_two_for(steps, outermost.extent), "run");
  return builder.rfactor(part, "_partial");
}

bool tile(ScheduleBuilder& builder, const Contraction& contraction) {
  return tile_on_tensor_cores(builder, contraction) || tile_in_registers(builder, contraction);
}

}  // namespace

void free_from_scales(ScheduleBuilder& builder, NestId id) {
  if (!is_scaled_half_product(builder.plan()[id])) return;
  builder.explain("Without its scales, {} is a product for tensor cores.", builder.plan()[id].name);
  builder.apply<hoist_scales>(id);
}

bool tile_contraction(ScheduleBuilder& builder, NestId id) {
  if (!Contraction::of(builder, id)) return false;
  free_from_scales(builder, id);
  const std::optional<Contraction> contraction = Contraction::of(builder, id);
  if (!contraction) return false;
  const std::optional<NestId> partial = factor_reduction(builder, *contraction);
  if (!partial) return tile(builder, *contraction);

  // The other rules expect loops in the order of the axes.
  builder.reorder(plain_loops(builder.plan(), *partial));
  const std::optional<Contraction> part = Contraction::of(builder, *partial);
  if (!part || !tile(builder, *part)) map_reduction(builder, *partial);
  map_reduction(builder, id);
  return true;
}

}  // namespace texc::autoschedule
