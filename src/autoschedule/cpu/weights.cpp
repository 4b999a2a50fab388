#include "autoschedule/cpu/weights.h"

#include <algorithm>

#include "autoschedule/cpu/packing.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

/// Weights that fit this share of the L2 cache stay there.
constexpr double resident_share = 0.25;

double packed_weight_bytes(const Draft& draft, const RegisterTile& tile) {
  double bytes = 0;
  for (const std::size_t i : tile.packed) {
    const Access& read = tile.profile.reads[i];
    if (!draft.is_constant(buffer_of(read.load))) continue;
    bytes += tile.profile.points([&](std::size_t d) { return read.moves(d); }) *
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

bool has_weights(const Draft& draft, NestId id) {
  return std::ranges::any_of(collect(draft.plan()[id].sources, Op::Load),
                             [&](const Expr& load) { return draft.is_constant(buffer_of(load)); });
}

bool packs_weights(const Draft& draft, const RegisterTile& tile) {
  return packed_weight_bytes(draft, tile) > 0;
}

bool streams_weights(const Draft& draft, const RegisterTile& tile) {
  return packed_weight_bytes(draft, tile) >
         resident_share * static_cast<double>(draft.target().l2_bytes);
}

void pack_weights(Draft& draft, const Workspace& space, const RegisterTile& tile,
                  const Access& read) {
  draft.explain("{} is packed into panels once, when the kernel is built.",
                buffer_of(read.load)->name);
  const std::size_t v = tile.tiling.vector.value();
  const NestId panels = pack(
      draft, space, {read.load, tile.profile.dimensions[v].axis, tile.tiling.cuts[v].tile, ""});

  // With a single tile of rows, there is no other work to hide the wait behind.
  const Nest& nest = draft.plan()[space.nest];
  const std::optional<std::size_t> loop = loop_over_panels(nest, read.load);
  if (!streams_weights(draft, tile) || !loop || *loop + 1 == nest.accumulator_level()) return;
  draft.explain("The next panel is fetched while this one is in use.");
  draft.add("prefetch {} {}.{} 1", draft.plan()[panels].name, nest.name,
            name_of(nest.loops[*loop].axis));
}

}  // namespace texc::autoschedule
