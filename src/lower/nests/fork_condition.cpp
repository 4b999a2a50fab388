#include "lower/nests/fork_condition.h"

#include <algorithm>

#include "ir/simplify.h"
#include "schedule/axis_ranges.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

Expr is_worth_forking(const Plan& plan, const std::vector<NestId>& nests) {
  std::int64_t least = 0;
  for (const NestId id : nests) {
    for (const Loop& loop : plan[id].loops) least = std::max(least, loop.least_points);
  }
  if (least == 0) return true;

  // In floats, as a product of extents may overflow.
  Expr total = make_float(Float64, 0);
  for (const NestId id : nests) {
    Expr points = make_float(Float64, 1);
    for (const std::vector<Axis>* axes : {&plan[id].axes, &plan[id].reduce_axes}) {
      for (const Axis& axis : *axes) {
        if (range_of(axis) > Range::Sizes) return true;
        points = points * cast(simplify(axis.hi() - axis.lo()), Float64);
      }
    }
    total = total + points;
  }
  // Within a recurrence's step, each fork has only that step's work.
  const Nest& root = plan[nests.front()];
  if (root.is<Recurrence>() && std::ranges::count(root.loops, LoopKind::Parallel, &Loop::kind) == 0)
    total = total / cast(root.axes.front().hi(), Float64);
  return total > static_cast<double>(least);
}

}  // namespace texc::lowering
