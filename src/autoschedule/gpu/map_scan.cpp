#include <algorithm>
#include <cmath>

#include "autoschedule/gpu/mapping.h"
#include "autoschedule/gpu/rules.h"
#include "ir/integer_ops.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

/// A thread scans at least so many steps of a line that is cut into parts.
constexpr std::int64_t least_part = 64;

bool runs_along_rows(const AccessAnalysis& analysis, std::size_t along) {
  return analysis.write.steps[along] == Step::Next;
}

}  // namespace

void split_scan_of_columns(ScheduleBuilder& builder, NestId id) {
  const Nest& nest = builder.plan()[id];
  if (!obstacle_to_splitting_scan(nest).empty()) return;
  const std::size_t along = nest.scan_axis().value();
  const AccessAnalysis analysis(builder, RemainingLoops::whole(builder.plan(), id),
                                /*merge=*/false);
  const auto length = static_cast<double>(analysis.dimensions[along].extent);
  const double idle = threads_to_fill(builder) * length / analysis.points();
  // The parts' starts are a scan too, with one thread for each line.
  const double parts = std::min({idle, length / least_part, 4 * std::sqrt(length)});
  if (runs_along_rows(analysis, along) || parts < 2 * parts_worth_a_launch) return;
  builder.explain("{} has few lines, so parts of each run side by side.", nest.name);
  builder.apply<split_scan>(id, power_of_two_for(length / parts, std::int64_t{1} << 20));
}

bool map_scan(ScheduleBuilder& builder, NestId id) {
  const Nest& nest = builder.plan()[id];
  if (!nest.is<Scan>() || !obstacle_to_sharing_scan(nest).empty()) return false;
  const std::size_t along = nest.scan_axis().value();
  const AccessAnalysis analysis(builder, RemainingLoops::whole(builder.plan(), id),
                                /*merge=*/false);
  const Dimension& line = analysis.dimensions[along];
  // One thread scans a line that is within a sector or two.
  if (!runs_along_rows(analysis, along) || line.extent < 2 * floats_per_sector) return false;

  const double lines = analysis.points() / static_cast<double>(line.extent);
  const std::int64_t lanes =
      line.extent < 2 * Gpu::warp
          ? 1
          : std::min(vector_lanes(builder, id, analysis, along), loads_in_flight);
  const std::int64_t vectors = ceil_div(line.extent, lanes * Gpu::warp);
  const std::int64_t steps = power_of_two_for(static_cast<double>(vectors), loads_in_flight);
  const std::int64_t warps = default_block_size / Gpu::warp;
  const bool takes_blocks = lines * Gpu::warp < threads_to_fill(builder) && vectors > 2 * steps;
  builder.explain("{} each line of {}, in one pass.",
                  takes_blocks ? "Blocks share" : "A warp scans", nest.name);

  LoopId parts = line.loops.front();
  Loops pure = loops_of(analysis, Role::Pure);
  builder.reorder(joined({pure, {parts}}));
  split_off_tile(builder, parts, lanes, LoopKind::Vector);
  builder.apply<bind_loop>(split_off(builder, parts, Gpu::warp, "thread"), LoopKind::ThreadX);
  split_off_tile(builder, parts, steps, LoopKind::Unrolled);
  if (takes_blocks) {
    builder.apply<bind_loop>(split_off(builder, parts, warps, "warp"), LoopKind::ThreadY);
    if (!line.is_fixed || vectors > steps * warps)
      builder.apply<bind_loop>(parts, LoopKind::BlockX);
  }
  if (pure.empty()) return true;
  LoopId block = builder.fuse(pure, "line");
  if (!takes_blocks)
    builder.apply<bind_loop>(split_off(builder, block, power_of_two_for(lines, warps), "warp"),
                             LoopKind::ThreadY);
  builder.apply<bind_loop>(block, takes_blocks ? LoopKind::BlockY : LoopKind::BlockX);
  return true;
}

}  // namespace texc::autoschedule
