#include "autoschedule/cpu/weights.h"

#include <algorithm>

#include "autoschedule/cpu/packing.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

/// Weights that fit this share of the L2 cache stay there.
constexpr double resident_share = 0.25;

double packed_weight_bytes(const ScheduleBuilder& builder, const RegisterTile& tile) {
  double bytes = 0;
  for (const std::size_t i : tile.packed) {
    const Access& read = tile.analysis.reads[i];
    if (!builder.is_constant(buffer_of(read.load))) continue;
    bytes += tile.analysis.points([&](std::size_t d) { return read.moves(d); }) *
             static_cast<double>(size_of(read.load.dtype()));
  }
  return bytes;
}

/// The last loop outside the accumulators whose steps take `load` to another panel.
std::optional<std::size_t> loop_over_panels(const Nest& nest, const Expr& load) {
  std::optional<std::size_t> last;
  for (const std::vector<Axis>* axes : {&nest.axes, &nest.reduce_axes}) {
    for (const Axis& axis : *axes) {
      for (const std::size_t loop : nest.loops_from(axis)) {
        if (uses(load, axis) && loop < nest.accumulator_level())
          last = std::max(last.value_or(0), loop);
      }
    }
  }
  return last;
}

}  // namespace

bool has_weights(const ScheduleBuilder& builder, NestId id) {
  return std::ranges::any_of(collect(builder.plan()[id].operands, Op::Load), [&](const Expr& load) {
    return builder.is_constant(buffer_of(load));
  });
}

bool packs_weights(const ScheduleBuilder& builder, const RegisterTile& tile) {
  return packed_weight_bytes(builder, tile) > 0;
}

bool streams_weights(const ScheduleBuilder& builder, const RegisterTile& tile) {
  return packed_weight_bytes(builder, tile) >
         resident_share * static_cast<double>(builder.target().l2_bytes);
}

void pack_weights(ScheduleBuilder& builder, const RemainingLoops& remaining,
                  const RegisterTile& tile, const Access& read) {
  builder.explain("{} is packed into panels once, when the kernel is built.",
                  buffer_of(read.load)->name);
  const std::size_t v = tile.tiling.vector.value();
  const NestId panels =
      pack(builder, remaining,
           {read.load, tile.analysis.dimensions[v].axis, tile.tiling.cuts[v].tile, {}});

  // With a single tile of rows, there is no other work to hide the wait behind.
  const Nest& nest = builder.plan()[remaining.nest];
  const std::optional<std::size_t> loop = loop_over_panels(nest, read.load);
  if (!streams_weights(builder, tile) || !loop || *loop + 1 == nest.accumulator_level()) return;
  builder.explain("The next panel is fetched while this one is in use.");
  builder.apply<prefetch>(builder.plan()[panels].results.front(),
                          builder.plan().loop_at(remaining.nest, *loop), 1);
}

}  // namespace texc::autoschedule
