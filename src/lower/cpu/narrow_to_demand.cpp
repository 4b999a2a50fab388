// A nest that is only needed under a mask (schedule/demand.h) need not apply that mask itself:
//
//     for j_tile:                                 for j_tile:
//       vector for j:                    into       if j_tile * 8 <= i:
//         S[i, j] = select(j <= i, x, -inf)           vector for j: S[i, j] = x
//
// This pass takes out the selects, and leaves the demand with the nest for its loops to test.

#include <algorithm>

#include "ir/mask_conditions.h"
#include "ir/simplify.h"
#include "ir/walk.h"
#include "lower/cpu/passes.h"
#include "schedule/demand.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

void narrow_to_demand(Plan& plan) {
  for (const auto& [id, demand] : demands_of(plan)) {
    Nest& nest = plan[id];
    nest.demand = demand;
    Simplifier simplifier;
    const Simplifier::Scope scope(simplifier, simplify(conjunction(demand)));
    const auto is_certain = [&](const Expr& part) {
      return is_mask(part) && simplifier.proves(part);
    };

    // The unneeded elements of a tile are computed too, so a mask stays if it guards a read.
    nest.transform(Rewriter([&](const Expr& e) {
      for (std::size_t side = 1; e->op == Op::Select && side <= 2; ++side) {
        const Expr& condition = e->operands[0];
        if (!e->operands[side]->needs_guard &&
            std::ranges::all_of(simple_conditions(side == 1 ? condition : !condition), is_certain))
          return e->operands[side];
      }
      return e;
    }));
    if (std::ranges::none_of(nest.expressions(), [](const Expr& e) { return e->needs_guard; })) {
      std::vector<Expr> conditions = simple_conditions(nest.where);
      std::erase_if(conditions, is_certain);
      nest.where = conjunction(conditions);
    }
    plan.redefined(id);
  }
}

}  // namespace texc::lowering
