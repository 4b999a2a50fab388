#include "autoschedule/auto_schedule.h"

#include "autoschedule/cpu/rules.h"
#include "autoschedule/gpu/rules.h"
#include "autoschedule/inline_stages.h"
#include "autoschedule/merge_siblings.h"
#include "schedule/directive.h"

namespace texc::autoschedule {

using namespace schedule;

namespace {

/// Each variant compiles the whole program again, so only small programs get any, and few.
constexpr std::size_t max_nests_with_variants = 4;
constexpr std::size_t max_variants = 2;

ScheduleBuilder builder_for(const Plan& plan, const ir::Target& target, const Variant& variant) {
  ScheduleBuilder builder(plan, target, variant);
  inline_stages(builder);
  merge_siblings(builder);
  if (target.gpu) {
    map_stages(builder);
    return builder;
  }
  choose_layouts(builder);
  for (const RemainingLoops& remaining : group_stages(builder)) {
    const Nest& nest = builder.plan()[remaining.nest];
    // A rule for its reader may have absorbed the nest.
    if (nest.results.empty() || nest.is<Extern>()) continue;
    if (nest.is<Scatter>()) {
      tile_scatter(builder, remaining);
    } else if (nest.reduces()) {
      tile_reduction(builder, remaining);
    } else {
      tile_map(builder, remaining);
    }
  }
  return builder;
}

}  // namespace

Schedule auto_schedule(const Plan& plan, const ir::Target& target) {
  const ScheduleBuilder usual = builder_for(plan, target, {});
  if (usual.variants.empty() || usual.plan().order().size() > max_nests_with_variants)
    return usual.schedule();

  Schedule schedule;
  for (std::size_t i = 0; i < std::min(usual.variants.size(), max_variants); ++i) {
    const Variant& variant = usual.variants[i];
    schedule.comment(variant.reason);
    schedule.specialize(variant.condition, builder_for(plan, target, variant).schedule());
  }
  for (const Directive& directive : usual.schedule().directives()) schedule.append(directive);
  return schedule;
}

}  // namespace texc::autoschedule
