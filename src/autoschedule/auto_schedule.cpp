#include "autoschedule/auto_schedule.h"

#include "autoschedule/analysis/step_group.h"
#include "autoschedule/cpu/rules.h"
#include "autoschedule/gpu/rules.h"
#include "autoschedule/inline_stages.h"
#include "autoschedule/merge_siblings.h"
#include "base/match.h"
#include "schedule/directive.h"
#include "schedule/primitives/primitives.h"

namespace texc::autoschedule {

using namespace schedule;

namespace {

/// Each variant compiles the whole program again, so only small programs get any, and few.
constexpr std::size_t max_nests_with_variants = 4;
constexpr std::size_t max_variants = 2;

/// Runs all the rules, in their order, for one variant of the program.
ScheduleBuilder run_rules(const Plan& plan, const ir::Target& target, const Variant& variant,
                          Choices& choices) {
  ScheduleBuilder builder(plan, target, variant, choices);
  for (const NestId id : plan.order()) {
    if (!obstacle_to_polyphase(plan[id]).empty()) continue;
    builder.explain("Each element of {} meets only some of the taps.", plan[id].name);
    builder.apply<polyphase>(id, NewName{});
  }
  if (!target.gpu) {
    stack_products(builder);
    narrow_products(builder);
  }
  expand_short_reductions(builder);
  inline_stages(builder);
  // What two reductions read is now read once.
  if (merge_siblings(builder)) inline_stages(builder);

  if (target.gpu) {
    map_stages(builder);
    return builder;
  }
  rewrite_stages(builder);
  choose_layouts(builder);
  builder.note_masks();
  for (const RemainingLoops& remaining : group_stages(builder, schedule_steps(builder))) {
    const Nest& nest = builder.plan()[remaining.nest];
    // A rule for its reader may have absorbed the nest.
    if (nest.results.empty()) continue;
    const auto tile = [&] { tile_nest(builder, remaining); };
    match(
        NestKind(nest.kind), [&](const Map&) { tile(); }, [&](const Reduce&) { tile(); },
        [&](const Scan&) { tile(); },
        [&](const Scatter&) {
          if (!nest.is_in_step) tile_scatter(builder, remaining.nest);
        },
        [&](const Order&) { share_rows(builder, remaining); }, [](const Recurrence&) {},
        [](const Extern&) {});
  }
  return builder;
}

}  // namespace

Schedule auto_schedule(const Plan& plan, const ir::Target& target, Choices& choices) {
  const ScheduleBuilder general = run_rules(plan, target, {}, choices);
  if (general.variants.empty() || general.plan().order().size() > max_nests_with_variants)
    return general.schedule();

  Schedule schedule;
  for (std::size_t i = 0; i < std::min(general.variants.size(), max_variants); ++i) {
    const Variant& variant = general.variants[i];
    if (variant.condition->has_computed_size) continue;
    schedule.comment(variant.reason);
    schedule.specialize(variant.condition, run_rules(plan, target, variant, choices).schedule());
  }
  for (const Directive& directive : general.schedule().directives()) schedule.append(directive);
  return schedule;
}

}  // namespace texc::autoschedule
