#include "autoschedule/merge_siblings.h"

#include <algorithm>
#include <span>

#include "schedule/primitives/plain_order.h"
#include "schedule/primitives/primitives.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

/// Of a merged reduction. Each takes registers of its own in every row of a tile.
constexpr std::size_t max_accumulators = 4;
/// Of a tensor's readers, so many on either side of a nest are tried, which keeps the search
/// linear.
constexpr std::ptrdiff_t reach = 16;

/// The loads that move with every axis, and so make up the nest's memory traffic.
std::vector<Expr> streamed_loads(const Nest& nest) {
  std::vector<Expr> loads = collect(nest.operands, Op::Load);
  std::erase_if(loads, [&](const Expr& load) {
    const auto is_used = [&](const Axis& axis) {
      return uses(load, axis) || is_const(axis.hi(), 1);
    };
    return !std::ranges::all_of(nest.axes, is_used) ||
           !std::ranges::all_of(nest.reduce_axes, is_used);
  });
  return loads;
}

bool suits(const Plan& plan, NestId first, NestId second, const Expr& load) {
  const Nest& a = plan[first];
  const Nest& b = plan[second];
  if (!b.reduces() || a.accumulators.size() + b.accumulators.size() > max_accumulators ||
      a.is_open() || a.keeps_order() != b.keeps_order() ||
      needs_plain_order(a) != needs_plain_order(b) ||
      (a.is_output() != b.is_output() && !is_only_in_epilogue(plan, first, second)) ||
      !obstacle_to_merging(plan, first, second).empty()) {
    return false;
  }
  Substitution renamed = ir::bind(a.axis_variables(), b.axis_variables());
  for (std::size_t i = 0; i < a.reduce_axes.size(); ++i)
    renamed[a.reduce_axes[i]] = b.reduce_axes[i];
  return position(plan.loads(second), substitute(load, renamed)) >= 0;
}

}  // namespace

bool stream_together(const Plan& plan, NestId first, NestId second) {
  return std::ranges::any_of(streamed_loads(plan[first]),
                             [&](const Expr& load) { return suits(plan, first, second, load); });
}

bool merge_siblings(ScheduleBuilder& builder) {
  const std::size_t nests = builder.plan().order().size();

  const Plan& plan = builder.plan();
  for (const NestId id : std::vector(plan.order())) {
    if (!plan[id].reduces()) continue;
    for (const Expr& load : streamed_loads(plan[id])) {
      const std::vector<NestId> readers = plan.readers(buffer_of(load));
      const auto own = std::ranges::lower_bound(readers, id);
      for (const NestId sibling : std::span(own - std::min(own - readers.begin(), reach),
                                            own + std::min(readers.end() - own, reach))) {
        if (builder.is_constant(id) != builder.is_constant(sibling) ||
            !suits(plan, id, sibling, load))
          continue;
        builder.explain("{} and {} share one pass over {}.", plan[id].name, plan[sibling].name,
                        buffer_of(load)->name);
        builder.apply<merge_reductions>(id, sibling);
      }
    }
  }
  return plan.order().size() < nests;
}

}  // namespace texc::autoschedule
