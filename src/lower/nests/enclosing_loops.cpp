#include "lower/nests/enclosing_loops.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

std::vector<Axis> variables_around(const Plan& plan, const LoopNests& loops, const Nest& nest) {
  std::vector<Axis> variables;
  for (const Nest* inner = &nest; inner->level; inner = &plan[inner->level->nest]) {
    const std::vector<Axis> own = loops.at(inner->level->nest).variables_inside(0);
    variables.insert(variables.begin(), own.begin(), own.end());
  }
  return variables;
}

std::vector<Axis> variables_below(const Plan& plan, const LoopNests& loops, const LoopId& at,
                                  NestId reader) {
  std::vector<Axis> variables;
  std::size_t unused = 0;  // Those of a nest that lie inside the level of the one attached to it.
  for (NestId id = reader;;) {
    const bool is_outermost = id == at.nest;
    std::vector<Axis> own =
        loops.at(id).variables_inside(is_outermost ? plan.position_of(at) + 1 : 0);
    variables.insert(variables.begin(), own.begin(),
                     own.end() - static_cast<std::ptrdiff_t>(unused));
    if (is_outermost) return variables;
    const LoopLevel& next = plan[id].level.value();
    id = next.nest;
    unused = loops.at(id).variables_inside(plan.position_of(next) + 1).size();
  }
}

std::vector<Axis> thread_variables(const Plan& plan, const LoopNests& loops, const Nest& nest) {
  std::vector<Axis> variables;
  for (const Nest* inner = &nest; inner->level; inner = &plan[inner->level->nest]) {
    const Nest& outer = plan[inner->level->nest];
    for (std::size_t i = plan.position_of(*inner->level) + 1; i-- > 0;) {
      if (!is_thread(outer.loops[i].kind)) continue;
      const LoopNest::Level& level = loops.at(inner->level->nest).levels[i];
      for (const Let& part : level.inside)
        variables.insert(variables.begin(), Axis(part.variable, make_index(0), part.extent));
      variables.insert(variables.begin(), level.range);
    }
  }
  return variables;
}

}  // namespace texc::lowering
