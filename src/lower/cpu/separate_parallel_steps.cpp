// Threads would race on a reduce loop, so `rfactor` gives it partial results:
//
//     parallel for p:                      parallel for p:
//       for k: S += X[p, k]         ->       for k: partial[p] += X[p, k]
//                                          for p: S += partial[p]
//
// They would on a scatter's loop too, so each row gets one thread as its owner:
//
//     parallel for e:                      parallel for owner:
//       S[ids[e]] += X[e]           ->       for e:
//                                              if owner has row ids[e]: S[ids[e]] += X[e]

#include <algorithm>

#include "ir/walk.h"
#include "lower/cpu/passes.h"
#include "lower/nests/separate_loops.h"
#include "schedule/primitives/primitives.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

namespace {

/// Every thread runs the whole loop, and applies the updates to its own range of one dimension.
/// Each element still gets its updates in order, so the result is the same at any thread count.
void give_rows_owners(Nest& nest, std::size_t position, int threads) {
  nest.loops[position].kind = LoopKind::Serial;
  const std::vector<Expr> index = nest.written_index();
  const std::vector<Expr> pure_axes = nest.axis_variables();
  const auto row =
      std::ranges::find_if(index, [&](const Expr& e) { return ir::position(pure_axes, e) < 0; });
  if (row == index.end() || threads == 1) return;

  const Axis owner = axis(threads, nest.fresh_axis_name("owner"));
  const Expr share =
      floordiv(nest.results.front()->shape[row - index.begin()] + (threads - 1), threads);
  // One unsigned comparison, since each branch here is hard to predict.
  nest.where = conjunction({nest.where, cast(*row - owner * share, UInt64) < cast(share, UInt64)});
  nest.axes.push_back(owner);
  nest.loops.insert(nest.loops.begin() + static_cast<std::ptrdiff_t>(position),
                    {owner, Role::Pure, LoopKind::Parallel});
}

}  // namespace

void separate_parallel_steps(Plan& plan, const Target& target) {
  const auto is_dependent = [](const Nest&, const Loop& loop) {
    return loop.kind == LoopKind::Parallel && loop.role != Role::Pure;
  };
  separate_loops(plan, is_dependent, [&](NestId id, std::size_t position) {
    if (plan[id].loops[position].role == Role::Reduce)
      return rfactor(plan, plan.loop_at(id, position), {});
    give_rows_owners(plan[id], position, target.threads);
    return id;
  });
}

}  // namespace texc::lowering
