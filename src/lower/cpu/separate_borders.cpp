// A clamped index makes a vector load a gather, but only next to the border does the clamp change
// anything:
//
//     X[minimum(j + 1, n - 1)]   ->   select(j + 1 < n, X[j + 1], X[minimum(j + 1, n - 1)])
//
// `split_edges` treats that select as it does padding, so whole tiles load only the first side.

#include "ir/walk.h"
#include "lower/cpu/passes.h"
#include "schedule/borders.h"
#include "texc/maths.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

void separate_borders(Plan& plan) {
  for (const NestId id : plan.order()) {
    Nest& nest = plan[id];
    if (nest.loops.empty() || nest.loops.back().kind != LoopKind::Vector) continue;
    Substitution choices;
    for (const Axis& axis : nest.all_axes()) {
      if (nest.loops_from(axis).back() + 1 != nest.loops.size()) continue;
      for (const Expr& load : plan.loads(id)) {
        if (const std::optional<Interior> interior = interior_of(load, nest, axis))
          choices[load] = select(interior->condition, interior->load, load);
      }
    }
    if (choices.empty()) continue;
    Rewriter choose([&](const Expr& e) { return choices.contains(e) ? choices.at(e) : e; });
    for (Expr& value : nest.combiner ? nest.operands : nest.values) value = choose(value);
    plan.redefined(id);
  }
}

}  // namespace texc::lowering
