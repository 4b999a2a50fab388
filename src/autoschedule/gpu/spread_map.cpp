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

Transposition find_transposition(const Plan& plan, NestId id, const Profile& profile) {
  const auto contiguous = [&](const Access& access) {
    const auto d = static_cast<std::size_t>(std::ranges::find(access.steps, Step::Next) -
                                            access.steps.begin());
    return d < access.steps.size() && profile.dimensions[d].extent >= least_side ? std::optional(d)
                                                                                 : std::nullopt;
  };
  Transposition found;
  const std::optional<std::size_t> written = contiguous(profile.write);
  for (const Access& read : profile.reads) {
    const std::optional<std::size_t> along = contiguous(read);
    const auto shares_buffer = [&](const Expr& other) {
      return buffer_of(other) == buffer_of(read.load);
    };
    if (!written || !along || read.steps[*written] != Step::Far || !has_linear_indices(read.load) ||
        std::ranges::count_if(plan.loads(id), shares_buffer) > 1 ||
        (!found.loads.empty() && *along != found.read_along))
      continue;
    const std::vector<std::int64_t> box = box_of(
        read.load, {{profile.dimensions[*along].axis, 2}, {profile.dimensions[*written].axis, 2}});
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

void transpose_tiles(Draft& draft, NestId id, const Profile& profile, const Transposition& found) {
  const Nest& nest = draft.plan()[id];
  draft.explain("{} transposes tiles in shared memory, so both reads and writes coalesce.",
                nest.name);
  Loops blocks = loops_of(profile, Role::Pure);
  std::string rows = split_off(draft, id, blocks[found.read_along], tile_side, "tile");
  const std::string columns =
      split_off(draft, id, blocks[found.written_along], tile_side, "thread");
  const Team team{Gpu::warp, usual_block / Gpu::warp};
  const std::string warps = split_off(draft, id, rows, team.along_y, "warp");
  draft.reorder(id, joined({blocks, {warps, columns, rows}}));
  const std::string block = draft.fuse(id, blocks, "block");
  bind_loop(draft, id, block, LoopKind::BlockX);
  bind_loop(draft, id, warps, LoopKind::ThreadY);
  bind_loop(draft, id, columns, LoopKind::ThreadX);
  draft.add("unroll {}.{}", nest.name, rows);

  const ExprMap<std::int64_t> tile{{profile.dimensions[found.read_along].axis, tile_side},
                                   {profile.dimensions[found.written_along].axis, tile_side}};
  for (const Expr& load : found.loads) {
    const std::string& source = buffer_of(load)->name;
    const NestId copy =
        draft.add_stage(fmt::format("cache_read {} {}", source, nest.name), source + "_tile");
    const std::string& name = draft.plan()[copy].name;
    draft.add("compute_at {} {}.{}", name, nest.name, block);
    // One bank further each row, so that a column is in all of them.
    draft.add(
        "pad {} {}", name,
        std::max<std::int64_t>(bank_bytes / static_cast<std::int64_t>(size_of(load.dtype())), 1));
    copy_together(draft, copy, box_of(load, tile), std::vector(load->operands.size(), false), team);
  }
}

}  // namespace

void spread_map(Draft& draft, NestId id) {
  const Plan& plan = draft.plan();
  const Nest& nest = plan[id];
  if (!nest.scan_axis) {
    const Profile by_axis(draft, Workspace::whole(plan, id), false);
    const Transposition found = find_transposition(plan, id, by_axis);
    if (!found.loads.empty()) return transpose_tiles(draft, id, by_axis, found);
  }

  const Profile profile(draft, Workspace::whole(plan, id), !nest.scan_axis);
  const std::vector<Dimension> pure = dimensions_of(profile, Role::Pure);
  if (pure.empty()) return;
  draft.reorder(id, joined({loops_of(profile, Role::Pure), loops_of(profile, Role::Ordered)}));
  const std::int64_t lanes =
      nest.scan_axis ? 1 : aligned_lanes(draft, id, profile, pure.size() - 1);
  const double threads = profile.points([&](std::size_t d) { return profile.is_pure(d); }) /
                         static_cast<double>(lanes);
  draft.explain("Each thread computes {} of {}.",
                nest.scan_axis ? "one line"
                : lanes > 1    ? "16 bytes"
                               : "single elements",
                nest.name);

  std::string loop = flatten(draft, id, pure, lanes, "element").loop;
  const std::string thread =
      split_off(draft, id, loop, power_of_two_for(threads, usual_block), "thread");
  if (lanes == 1 && !nest.scan_axis && threads >= elements_per_thread * threads_to_fill(draft)) {
    draft.reorder(
        id, joined({{thread},
                    split_off_tile(draft, id, loop, elements_per_thread, LoopKind::Unrolled)}));
  }
  bind_loop(draft, id, loop, LoopKind::BlockX);
  bind_loop(draft, id, thread, LoopKind::ThreadX);
}

}  // namespace texc::autoschedule
