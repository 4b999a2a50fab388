//     unrolled for k in 0..16:                    unrolled for k in 0..16:
//       if 16 * k_outer + k < n:             ->     sum += A_tile[i, k] * B_tile[k, j]
//         sum += A_tile[i, k] * B_tile[k, j]
//
// Both factors must be zero past the edge: zero times an infinity would be NaN.

#include <algorithm>

#include "ir/simplify.h"
#include "ir/walk.h"
#include "lower/gpu/passes.h"
#include "schedule/product.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

namespace {

/// Whether the nest's sources can be evaluated at every step of its loops, guarded or not.
bool reads_only_padded(const Plan& plan, const LoopNests& loops, NestId id) {
  std::vector<Expr> body = plan[id].operands;
  body.push_back(plan[id].where);
  const auto is_padded = [&](const Expr& load) {
    const std::optional<NestId> producer = plan.producer(buffer_of(load));
    return producer && plan[*producer].pads_with_zeros() &&
           loops.at(*producer).region.covers_idle_steps;
  };
  const auto reads_bounds = [](const LoopNest::Level& level) { return !level.before.empty(); };
  return std::ranges::none_of(body, [](const Expr& e) { return e->needs_guard; }) &&
         std::ranges::none_of(loops.at(id).levels, reads_bounds) &&
         std::ranges::all_of(collect(body, Op::Load), is_padded);
}

/// Whether the steps in which a guard fails only add zero times zero.
bool adds_nothing_past(const Plan& plan, const LoopNest& loops, const Expr& guard) {
  Simplifier simplifier;
  Simplifier::Scope scope(simplifier);
  for (const Axis& each : loops.variables_inside(0)) {
    if (each.lo()->is_index) scope.assume(each >= each.lo());
  }
  scope.assume(simplifier(!guard));
  const auto is_past_edge = [&](const Expr& factor) {
    if (factor->op != Op::Load) return false;
    const std::vector<Axis>& axes = plan[plan.producer(buffer_of(factor)).value()].axes;
    for (std::size_t d = 0; d < axes.size(); ++d) {
      if (simplifier.proves(factor->operands[d] >= axes[d].hi())) return true;
    }
    return false;
  };
  const auto factors = summed_factors(loops.definition);
  return factors && std::ranges::all_of(*factors, is_past_edge);
}

}  // namespace

void drop_padded_guards(const Plan& plan, LoopNests& loops) {
  for (const NestId id : plan.order()) {
    const Nest& nest = plan[id];
    if (!nest.reduces() || !reads_only_padded(plan, loops, id)) continue;
    LoopNest& loop_nest = loops.at(id);
    loop_nest.may_accumulate_past_edges = true;
    // Those further out stay, to end their loops early.
    std::erase_if(loop_nest.guards, [&](const LoopNest::Guard& guard) {
      return !guard.is_pure && guard.depth > 0 && is_tile(nest.loops[guard.depth - 1].kind) &&
             adds_nothing_past(plan, loop_nest, guard.condition);
    });
  }
}

}  // namespace texc::lowering
