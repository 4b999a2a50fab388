#include <algorithm>
#include <ranges>

#include "autoschedule/analysis/step_group.h"
#include "autoschedule/gpu/mapping.h"
#include "autoschedule/gpu/rules.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

void map_steps(ScheduleBuilder& builder, NestId id) {
  const Plan& plan = builder.plan();
  StepGroup group(plan, id);
  const auto is_light = [&](const StepGroup& grown) {
    return std::ranges::all_of(grown.members, [&](const auto& each) {
      const auto& [nest, member] = each;
      std::vector<Axis> threads{plan[id].axes.front()};
      for (const std::size_t a : grown.shared_axes(plan)) threads.push_back(plan[id].axes[a]);
      return group.members.contains(nest) ||
             builder.points(plan[nest]) <= most_absorbed_steps * builder.points(threads);
    });
  };
  StepGroup grown = group;
  grown.add_readers(builder, 0);
  if (is_light(grown)) group = grown;
  grown = group;
  grown.add_producers(builder, 0);
  if (is_light(grown)) group = grown;

  builder.explain("Each thread runs all the steps of {} for its own elements.", plan[id].name);
  std::vector<Axis> axes;
  for (const std::size_t a : group.shared_axes(plan)) axes.push_back(plan[id].axes[a]);
  const Loops outer = loops_of(id, axes);
  std::optional<LoopId> thread;
  if (!outer.empty()) {
    builder.move_outermost(outer);
    const std::int64_t threads = power_of_two_for(builder.points(axes), small_block_size);
    thread = map_to_grid(builder, builder.fuse(outer, "element"), threads);
  }
  const LoopId time{id, plan[id].axes.front()};
  for (const NestId reader : group.readers) builder.apply<compute_with>(reader, time);
  for (const auto& [nest, member] : group.members) {
    if (member.place == StepGroup::Place::Before) builder.apply<compute_at>(nest, time);
  }
  if (!thread) return;
  for (const auto& [reader, member] : group.last_readers(plan, group.shared_axes(plan))) {
    if (builder.points(plan[reader]) <= most_absorbed_steps * builder.points(axes))
      builder.apply<compute_with>(reader, *thread);
  }
}

}  // namespace texc::autoschedule
