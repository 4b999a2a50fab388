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

Draft draft_for(const Plan& plan, const ir::Target& target, const Variant& variant) {
  Draft draft(plan, target, variant);
  inline_stages(draft);
  merge_siblings(draft);
  if (target.gpu) {
    spread_stages(draft);
    return draft;
  }
  choose_layouts(draft);
  for (const Workspace& space : group_stages(draft)) {
    const Nest& nest = draft.plan()[space.nest];
    // A rule for its reader may have absorbed the nest.
    if (nest.results.empty() || nest.host_call) continue;
    if (nest.scatter_index) {
      tile_scatter(draft, space);
    } else if (nest.reduces()) {
      tile_reduction(draft, space);
    } else {
      tile_map(draft, space);
    }
  }
  return draft;
}

}  // namespace

Schedule auto_schedule(const Plan& plan, const ir::Target& target) {
  const Draft usual = draft_for(plan, target, {});
  if (usual.variants.empty() || usual.plan().order().size() > max_nests_with_variants)
    return usual.schedule();

  Schedule schedule;
  for (std::size_t i = 0; i < std::min(usual.variants.size(), max_variants); ++i) {
    const Variant& variant = usual.variants[i];
    schedule.comment(variant.reason);
    schedule.specialize(variant.condition, draft_for(plan, target, variant).schedule());
  }
  for (const Directive& directive : usual.schedule().directives()) {
    if (directive.kind == Directive::Kind::Comment) {
      schedule.comment(directive.name);
    } else {
      schedule.add(spelling(directive));
    }
  }
  return schedule;
}

}  // namespace texc::autoschedule
