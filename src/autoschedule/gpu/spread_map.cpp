#include <algorithm>

#include "autoschedule/gpu/rules.h"
#include "autoschedule/gpu/spreading.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

/// Without vectors, a thread takes this many elements, to have as many loads in flight.
constexpr std::int64_t elements_per_thread = 4;
/// A transposed tile is a warp wide both ways.
constexpr std::int64_t tile_side = Gpu::warp;
/// A shorter side reads whole sectors well enough without a tile.
constexpr std::int64_t least_side = 8;
constexpr std::int64_t bank_bytes = 4;

/// A read that is contiguous along another dimension than the result is.
struct Transposition {
  std::vector<Expr> loads;
  std::size_t read_along = 0;
  std::size_t written_along = 0;
};

Transposition find_transposition(const Plan& plan, NestId id, const AccessAnalysis& analysis) {
  const auto contiguous = [&](const Access& access) {
    const auto d = static_cast<std::size_t>(std::ranges::find(access.steps, Step::Next) -
                                            access.steps.begin());
    return d < access.steps.size() && analysis.dimensions[d].extent >= least_side ? std::optional(d)
                                                                                  : std::nullopt;
  };
  Transposition found;
  const std::optional<std::size_t> written = contiguous(analysis.write);
  for (const Access& read : analysis.reads) {
    const std::optional<std::size_t> along = contiguous(read);
    const auto shares_buffer = [&](const Expr& other) {
      return buffer_of(other) == buffer_of(read.load);
    };
    if (!written || !along || read.steps[*written] != Step::Far || !has_linear_indices(read.load) ||
        std::ranges::count_if(plan.loads(id), shares_buffer) > 1 ||
        (!found.loads.empty() && *along != found.read_along))
      continue;
    const std::vector<std::int64_t> box =
        box_of(read.load,
               {{analysis.dimensions[*along].axis, 2}, {analysis.dimensions[*written].axis, 2}});
    constexpr std::size_t most_tiles = 4;
    if (std::ranges::count(box, 2) != 2 || std::ranges::max(box) > 2 ||
        found.loads.size() == most_tiles)
      continue;
    found.loads.push_back(read.load);
    found.read_along = *along;
    found.written_along = *written;
  }
  return found;
}

void transpose_tiles(ScheduleBuilder& builder, NestId id, const AccessAnalysis& analysis,
                     const Transposition& found) {
  const Nest& nest = builder.plan()[id];
  builder.explain("{} transposes tiles in shared memory, so both reads and writes coalesce.",
                  nest.name);
  Loops blocks = loops_of(analysis, Role::Pure);
  std::string rows = split_off(builder, id, blocks[found.read_along], tile_side, "tile");
  const std::string columns =
      split_off(builder, id, blocks[found.written_along], tile_side, "thread");
  const Team team{Gpu::warp, default_block_size / Gpu::warp};
  const std::string warps = split_off(builder, id, rows, team.along_y, "warp");
  builder.reorder(id, joined({blocks, {warps, columns, rows}}));
  const std::string block = builder.fuse(id, blocks, "block");
  bind_loop(builder, id, block, LoopKind::BlockX);
  bind_loop(builder, id, warps, LoopKind::ThreadY);
  bind_loop(builder, id, columns, LoopKind::ThreadX);
  builder.add("unroll {}.{}", nest.name, rows);

  const ExprMap<std::int64_t> tile{{analysis.dimensions[found.read_along].axis, tile_side},
                                   {analysis.dimensions[found.written_along].axis, tile_side}};
  for (const Expr& load : found.loads) {
    const std::string& source = buffer_of(load)->name;
    const NestId copy =
        builder.add_stage(fmt::format("cache_read {} {}", source, nest.name), source + "_tile");
    const std::string& name = builder.plan()[copy].name;
    builder.add("compute_at {} {}.{}", name, nest.name, block);
    // One bank further each row, so that a column is in all of them.
    builder.add(
        "pad {} {}", name,
        std::max<std::int64_t>(bank_bytes / static_cast<std::int64_t>(size_of(load.dtype())), 1));
    copy_together(builder, copy, box_of(load, tile), std::vector(load->operands.size(), false),
                  team);
  }
}

}  // namespace

void spread_map(ScheduleBuilder& builder, NestId id) {
  const Plan& plan = builder.plan();
  const Nest& nest = plan[id];
  if (!nest.scan_axis) {
    const AccessAnalysis by_axis(builder, RemainingLoops::whole(plan, id), false);
    const Transposition found = find_transposition(plan, id, by_axis);
    if (!found.loads.empty()) return transpose_tiles(builder, id, by_axis, found);
  }

  const AccessAnalysis analysis(builder, RemainingLoops::whole(plan, id), !nest.scan_axis);
  const std::vector<Dimension> pure = dimensions_of(analysis, Role::Pure);
  if (pure.empty()) return;
  builder.reorder(id, joined({loops_of(analysis, Role::Pure), loops_of(analysis, Role::Ordered)}));
  const std::int64_t lanes =
      nest.scan_axis ? 1 : aligned_lanes(builder, id, analysis, pure.size() - 1);
  const double threads = analysis.points([&](std::size_t d) { return analysis.is_pure(d); }) /
                         static_cast<double>(lanes);
  builder.explain("Each thread computes {} of {}.",
                  nest.scan_axis ? "one line"
                  : lanes > 1    ? "16 bytes"
                                 : "single elements",
                  nest.name);

  std::string loop = flatten(builder, id, pure, lanes, "element").loop;
  const std::string thread =
      split_off(builder, id, loop, power_of_two_for(threads, default_block_size), "thread");
  if (lanes == 1 && !nest.scan_axis && threads >= elements_per_thread * threads_to_fill(builder)) {
    builder.reorder(
        id, joined({{thread},
                    split_off_tile(builder, id, loop, elements_per_thread, LoopKind::Unrolled)}));
  }
  bind_loop(builder, id, loop, LoopKind::BlockX);
  bind_loop(builder, id, thread, LoopKind::ThreadX);
}

}  // namespace texc::autoschedule
