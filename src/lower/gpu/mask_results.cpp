//     S[i, j] = sum(Q[i, c] * K[j, c], axis=c, where=j <= i)
//
// becomes `select(j <= i, sum(Q[i, c] * K[j, c], axis=c), 0)`, or just the sum where its readers
// have that mask too.

#include "ir/walk.h"
#include "lower/gpu/passes.h"
#include "schedule/demand.h"
#include "schedule/product.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

void mask_results(Plan& plan) {
  std::optional<Demands> demands;
  for (const NestId id : plan.order()) {
    Nest& nest = plan[id];
    if (!nest.reduces() || !nest.is_warp_tile()) continue;
    auto [on_terms, on_results] = SumConditions(plan, id);
    if (on_results.empty()) continue;
    if (!demands) demands = demands_of(plan);
    std::erase_if(on_results,
                  [&](const Expr& e) { return is_needed_only_where(plan, *demands, id, e); });
    Substitution masked;
    for (std::size_t i = 0; i < nest.accumulators.size() && !on_results.empty(); ++i)
      masked[nest.accumulators[i]] =
          select(conjunction(on_results), nest.accumulators[i], nest.combiner->identity[i]);
    nest.values = Substituter(std::move(masked))(nest.values);
    nest.where = conjunction(on_terms);
  }
}

}  // namespace texc::lowering
