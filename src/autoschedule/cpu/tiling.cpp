#include "autoschedule/cpu/tiling.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <utility>

#include "autoschedule/cpu/cost/machine.h"
#include "ir/integer_ops.h"
#include "schedule/axis_ranges.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

Tiling::Tiling(const AccessAnalysis& analysis)
    : cuts(analysis.dimensions.size()), order(cuts.size()) {
  std::iota(order.begin(), order.end(), 0);
}

std::int64_t Tiling::tiles(const AccessAnalysis& analysis, std::size_t d) const {
  return ceil_div(analysis.dimensions[d].extent, cuts[d].tile);
}

double Tiling::repeats(const AccessAnalysis& analysis, std::size_t d) const {
  return static_cast<double>(d == vector ? ceil_div(cuts[d].tile, analysis.lanes) : cuts[d].tile);
}

bool Tiling::has_tail(const AccessAnalysis& analysis, std::size_t d) const {
  const Dimension& dimension = analysis.dimensions[d];
  return (dimension.is_fixed ? dimension.extent : 1) % cuts[d].tile != 0;
}

void Tiling::choose_blocks(const AccessAnalysis& analysis,
                           const std::vector<std::size_t>& dimensions, double wanted) {
  double held = 1;
  for (const std::size_t d : std::views::reverse(dimensions)) {
    const std::int64_t all = tiles(analysis, d);
    auto taken =
        static_cast<std::int64_t>(std::clamp(wanted / held, 1.0, static_cast<double>(open_bound)));
    // What a group leaves of an axis is no longer than the group's block, whatever the sizes. The
    // producers would be computed for all of a longer block.
    const bool is_known = analysis.dimensions[d].is_fixed || !analysis.dimensions[d].is_whole;
    if (is_known) taken = ceil_div(all, ceil_div(all, taken));  // Equal blocks.
    constexpr std::int64_t largest_block = 1 << 28;
    cuts[d].block =
        is_known && taken == all ? 0 : std::min(taken, largest_block / cuts[d].tile) * cuts[d].tile;
    held *= static_cast<double>(std::min(taken, all));
  }
}

void share_among_threads(ScheduleBuilder& builder, const LoopId& loop, double cycles_per_point) {
  const auto is_known = [](const auto& size) { return is_const(size.second); };
  if (std::ranges::all_of(builder.plan().size_values, is_known))
    return builder.apply<parallel>(loop);
  const double points = 2 * machine_of(builder.target()).fork / cycles_per_point;
  builder.apply<parallel_above>(loop, std::int64_t{1} << std::ilogb(std::clamp(points, 1.0, 1e8)));
}

std::optional<LoopId> write_loops(ScheduleBuilder& builder, const AccessAnalysis& analysis,
                                  const Tiling& tiling, double cycles_per_point) {
  Loops single;
  Loops tasks;
  Loops reduction_blocks;
  Loops tiles;
  Loops steps;
  Loops unrolled_steps;
  Loops unrolled;
  Loops vector;
  std::int64_t previous_side = 0;
  // Reduction blocks exist only outside some pure loop, so one stays inside them even if it has a
  // single step.
  const auto is_cut = [&](std::size_t d) {
    return !analysis.is_pure(d) && tiling.cuts[d].block > 0;
  };
  const bool cuts_reduction = std::ranges::any_of(tiling.order, is_cut);

  for (const std::size_t d : tiling.order) {
    const Dimension& dimension = analysis.dimensions[d];
    const auto [tile, block] = tiling.cuts[d];
    const bool is_pure = dimension.role == Role::Pure;
    const bool reduces = dimension.role == Role::Reduce;
    const std::string stem =
        dimension.loops.size() > 1 ? stem_of(dimension.loops) : name_of(dimension.axis);
    LoopId loop = builder.fuse(dimension.loops, stem);
    const auto peel = [&](Loops& level, std::int64_t factor, const char* outer, const char* inner) {
      const auto names = builder.split(loop, factor, stem + outer, stem + inner);
      level.push_back(names.outer);
      loop = names.inner;
    };

    const bool stays_inside = is_pure && cuts_reduction && d == 0;
    if (is_pure && analysis.is_trivial(d)) {
      (stays_inside ? tiles : single).push_back(loop);
      continue;
    }
    Loops& blocks = is_pure ? tasks : reduction_blocks;
    Loops& within = reduces ? steps : tiles;

    const bool is_one_tile = block == tile && !stays_inside;
    if (block > 0 && !is_one_tile) peel(blocks, block, "_block", "_in");
    Loops& outside_tile = is_one_tile ? blocks : within;
    if (tile == 1) {
      outside_tile.push_back(loop);
      continue;
    }
    const bool is_vector = d == tiling.vector;
    const bool is_several = is_vector && tiling.lanes > 0 && tiling.lanes < tile;
    peel(outside_tile, tile, is_one_tile ? "_block" : "_tile",
         is_vector && !is_several ? "_lane" : "_unrolled");
    if (is_vector && tiling.vector_leads && !is_one_tile)
      std::ranges::rotate(tiles, tiles.end() - 1);
    if (is_several) peel(unrolled, tiling.lanes, "_vector", "_lane");
    (is_vector ? vector : reduces ? steps : unrolled).push_back(loop);
    if (!is_vector && reduces) unrolled_steps.push_back(loop);
    // Dot products keep the operands of their inner loop in registers, so that is the short one.
    if (is_pure && tiling.reduces_lanes(analysis) && std::exchange(previous_side, tile) < tile)
      std::ranges::rotate(unrolled, unrolled.end() - 1);
  }

  Loops all;
  for (const auto* level :
       {&single, &tasks, &reduction_blocks, &tiles, &steps, &unrolled, &vector}) {
    all.insert(all.end(), level->begin(), level->end());
  }
  builder.reorder(all);
  if (tiling.is_parallel && !tasks.empty()) {
    tasks = {builder.fuse(tasks, "task")};
    share_among_threads(builder, tasks.front(), cycles_per_point);
  }
  for (const auto* level : {&unrolled_steps, &unrolled}) {
    for (const LoopId& loop : *level) builder.apply<unroll>(loop);
  }
  for (const LoopId& loop : vector) builder.apply<vectorize>(loop);
  if (reduction_blocks.empty() && tasks.empty()) return std::nullopt;
  return (reduction_blocks.empty() ? tasks : reduction_blocks).back();
}

}  // namespace texc::autoschedule
