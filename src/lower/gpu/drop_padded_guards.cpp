#include <algorithm>

#include "ir/simplify.h"
#include "ir/walk.h"
#include "lower/gpu/passes.h"
#include "schedule/axis_ranges.h"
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

/// Whether steps past the end of `axis` only add zero times zero.
bool adds_nothing_past(const Plan& plan, const Nest& nest, const Axis& axis) {
  const auto ends_with_axis = [&](const Expr& load) {
    const int d = position(load->operands, axis);
    return d >= 0 &&
           provably_equal(plan[plan.producer(buffer_of(load)).value()].axes[d].hi(), axis.hi());
  };
  const auto factors = summed_factors(nest);
  return factors && std::ranges::all_of(*factors, ends_with_axis);
}

}  // namespace

void drop_padded_guards(const Plan& plan, LoopNests& loops) {
  for (const NestId id : plan.order()) {
    const Nest& nest = plan[id];
    if (!nest.reduces() || !reads_only_padded(plan, loops, id)) continue;
    LoopNest& loop_nest = loops.at(id);
    loop_nest.may_accumulate_past_edges = true;
    for (const Axis& axis : nest.reduce_axes) {
      if (!adds_nothing_past(plan, nest, axis) || !has_fixed_range(axis)) continue;
      // Those further out stay, to end their loops early.
      std::erase_if(loop_nest.guards, [&](const LoopNest::Guard& guard) {
        return guard.tail_of.same_as(axis) && guard.depth > 0 &&
               is_tile(nest.loops[guard.depth - 1].kind);
      });
    }
  }
}

}  // namespace texc::lowering
