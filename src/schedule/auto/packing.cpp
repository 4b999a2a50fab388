#include "schedule/auto/packing.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "ir/vectors.h"
#include "schedule/auto/tiling.h"
#include "schedule/primitives/primitives.h"

namespace texc::schedule {

using namespace ir;

namespace {

/// Batch axes go outside the panels, and reduce axes inside them in the order of their loops.
std::vector<std::string> panel_layout(const Nest& reader, const Nest& copy,
                                      const Packing& packing) {
  std::vector<std::string> outer;
  std::vector<std::string> inner;
  const std::string column = name_of(copy.axes[position(packing.load->operands, packing.axis)]);
  std::vector<std::size_t> dimensions;
  for (std::size_t d = 0; d < copy.axes.size(); ++d) {
    if (name_of(copy.axes[d]) != column) dimensions.push_back(d);
  }
  const auto depth = [&](std::size_t d) {
    std::size_t deepest = 0;
    for (std::size_t i = 0; i < reader.reduce_axes.size(); ++i) {
      if (uses(packing.load->operands[d], reader.reduce_axes[i])) deepest = i + 1;
    }
    return deepest;
  };
  std::ranges::stable_sort(dimensions, {}, depth);
  for (const std::size_t d : dimensions)
    (depth(d) == 0 ? outer : inner).push_back(name_of(copy.axes[d]));
  outer.push_back(fmt::format("{}/{}", column, packing.width));
  outer.insert(outer.end(), inner.begin(), inner.end());
  outer.push_back(fmt::format("{}%{}", column, packing.width));
  return outer;
}

/// The copy reads its source in the order in which that lies in memory.
void tile_copy(Draft& draft, NestId id, const Expr& column_axis, std::int64_t width,
               bool may_fork) {
  // As a block, the column axis is not merged with its neighbours.
  Workspace space = Workspace::whole(draft.plan(), id);
  const Nest& copy = draft.plan()[id];
  const int axis = position(copy.axis_variables(), column_axis);
  space.axes[axis].extent = std::max(draft.estimate(copy.axes[axis].hi()), width);
  const Profile profile(draft, space, true);
  const auto found = std::ranges::find_if(
      profile.dimensions, [&](const Dimension& d) { return d.axis.same_as(column_axis); });
  const auto column = static_cast<std::size_t>(found - profile.dimensions.begin());
  const Access& source = profile.reads.empty() ? profile.write : profile.reads.front();
  Tiling tiling(profile);
  tiling.vector = column;
  tiling.cuts[column].tile = width;
  if (width > profile.lanes && width % profile.lanes == 0 &&
      (source.steps[column] != Step::Next || width % (2 * profile.lanes) != 0)) {
    tiling.lanes = profile.lanes;
  }
  std::ranges::stable_sort(tiling.order, std::greater(),
                           [&](std::size_t d) { return source.strides[d]; });
  if (const std::size_t along = tiling.order.back();
      along != column && source.steps[along] == Step::Next) {
    tiling.cuts[along].tile = transposition_side(source.load.dtype());
  }

  const double vectors = profile.points() / profile.lanes;
  tiling.is_parallel = may_fork && 4 * vectors > least_parallel_cycles;
  if (tiling.is_parallel) {
    // Threads that take turns along a panel would share its cache lines, so a task has many rows.
    constexpr double tiles_per_task = 1024;
    tiling.choose_blocks(profile, tiling.order, tiles_per_task);
  }
  write_tiling(draft, id, profile, tiling);
}

}  // namespace

void pack(Draft& draft, const Workspace& space, const Packing& packing) {
  const Plan& plan = draft.plan();
  const BufferPtr source = buffer_of(packing.load);
  const NestId copy = draft.add_stage(fmt::format("cache_read {} {}.{}", source->name,
                                                  plan[space.nest].name, name_of(packing.axis)),
                                      source->name + "_packed");
  const std::string name = plan[copy].name;
  draft.add("layout {} {}", name, join(panel_layout(plan[space.nest], plan[copy], packing), " "));
  if (!packing.site.empty()) draft.add("compute_at {} {}", name, packing.site);

  const std::optional<NestId> producer = plan.producer(source);
  if (producer && !plan[*producer].reduces() && plan.readers(*producer).size() == 1 &&
      obstacle_to_inlining(plan, *producer).empty()) {
    draft.explain("{} is computed as it is packed.", source->name);
    draft.add("inline {}", std::string(plan[*producer].name));
  }
  tile_copy(draft, copy, plan[copy].axes[position(packing.load->operands, packing.axis)],
            packing.width, packing.site.empty());
}

}  // namespace texc::schedule
