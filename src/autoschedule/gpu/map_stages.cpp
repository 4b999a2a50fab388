#include <ranges>

#include "autoschedule/gpu/mapping.h"
#include "autoschedule/gpu/rules.h"
#include "schedule/primitives/plain_order.h"
#include "schedule/primitives/primitives.h"

namespace texc::autoschedule {

using namespace schedule;

void map_stages(ScheduleBuilder& builder) {
  const Plan& plan = builder.plan();
  for (const NestId id : std::vector(plan.order())) {
    if (!obstacle_to_sorting(plan[id]).empty() || plan[id].reduce_axes.empty() ||
        needs_plain_order(plan[id]))
      continue;
    if (suits_atomics(builder, id)) {
      give_crowded_sum_copies(builder, id);
      continue;
    }
    builder.explain("{} must take its updates in order, so they are sorted by row.", plan[id].name);
    builder.apply<sort_updates>(id);
  }

  for (const NestId id : std::vector(plan.order())) {
    if (plan[id].is<Recurrence>() && !plan[id].is_in_step) map_steps(builder, id);
  }
  for (const NestId id : std::vector(plan.order())) split_scan_of_columns(builder, id);

  fuse_attention(builder);

  const std::vector<NestId> order = plan.order();
  for (const NestId id : std::views::reverse(order)) {
    const Nest& nest = plan[id];
    // A rule for its reader may have absorbed or placed the nest. Lowering places an open one.
    if (nest.results.empty() || nest.level || nest.reads_stored() || nest.is_in_step ||
        nest.is_open() || is_mapped(nest))
      continue;
    if (nest.is<Scatter>()) {
      map_scatter(builder, id);
    } else if (!map_scan(builder, id) && !tile_contraction(builder, id) &&
               !fuse_rows(builder, id)) {
      (nest.reduces() ? map_reduction : map_elements)(builder, id);
    }
  }
}

}  // namespace texc::autoschedule
