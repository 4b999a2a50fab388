#include <algorithm>

#include "autoschedule/gpu/rules.h"
#include "autoschedule/gpu/shared_copies.h"
#include "ir/integer_ops.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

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
    // A side that is shorter than a sector is read well without a tile.
    const bool is_long =
        d < access.steps.size() && analysis.dimensions[d].extent >= floats_per_sector;
    return is_long ? std::optional(d) : std::nullopt;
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

    if (std::ranges::count(box, 2) != 2 || std::ranges::max(box) > 2 ||
        found.loads.size() == most_shared_copies)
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
  LoopId rows = split_off(builder, blocks[found.read_along], Gpu::warp, "tile");
  const LoopId columns = split_off(builder, blocks[found.written_along], Gpu::warp, "thread");
  const BlockShape shape{Gpu::warp, default_block_size / Gpu::warp};
  const LoopId warps = split_off(builder, rows, shape.along_y, "warp");
  builder.reorder(joined({blocks, {warps, columns, rows}}));
  const LoopId block = builder.fuse(blocks, "block");
  builder.apply<bind_loop>(block, LoopKind::BlockX);
  builder.apply<bind_loop>(warps, LoopKind::ThreadY);
  builder.apply<bind_loop>(columns, LoopKind::ThreadX);
  builder.apply<unroll>(rows);

  const BlockTile tile{{analysis.dimensions[found.read_along].axis, Gpu::warp},
                       {analysis.dimensions[found.written_along].axis, Gpu::warp}};
  for (const Expr& load : found.loads) {
    // One bank further each row, so that a column is in all of them.
    const std::int64_t padding = ceil_div(Gpu::bank_bytes, bytes_of(load.dtype()));
    share_operand(builder, {id, load, {}, {.padding = padding}}, tile, block, shape);
  }
}

}  // namespace

void map_elements(ScheduleBuilder& builder, NestId id) {
  const Plan& plan = builder.plan();
  const Nest& nest = plan[id];
  if (!nest.is<Scan>()) {
    const AccessAnalysis by_axis(builder, RemainingLoops::whole(plan, id), /*merge=*/false);
    const Transposition found = find_transposition(plan, id, by_axis);
    if (!found.loads.empty()) return transpose_tiles(builder, id, by_axis, found);
  }

  const AccessAnalysis analysis(builder, RemainingLoops::whole(plan, id),
                                /*merge=*/!nest.is<Scan>());
  const std::vector<Dimension> pure = dimensions_of(analysis, Role::Pure);
  if (pure.empty()) return;
  builder.reorder(joined({loops_of(analysis, Role::Pure), loops_of(analysis, Role::Ordered)}));
  const std::int64_t lanes =
      nest.is<Scan>() ? 1 : vector_lanes(builder, id, analysis, pure.size() - 1);
  const double threads = result_count(analysis) / static_cast<double>(lanes);
  builder.explain("Each thread computes {} of {}.",
                  nest.is<Scan>() ? "one line"
                  : lanes > 1     ? "16 bytes"
                                  : "single elements",
                  nest.name);

  LoopId loop = flatten(builder, pure, lanes, "element").loop;
  const LoopId thread =
      split_off(builder, loop, power_of_two_for(threads, default_block_size), "thread");
  if (lanes == 1 && !nest.is<Scan>() && threads >= loads_in_flight * threads_to_fill(builder)) {
    builder.reorder(
        joined({{thread}, split_off_tile(builder, loop, loads_in_flight, LoopKind::Unrolled)}));
  }
  builder.apply<bind_loop>(loop, LoopKind::BlockX);
  builder.apply<bind_loop>(thread, LoopKind::ThreadX);
}

}  // namespace texc::autoschedule
