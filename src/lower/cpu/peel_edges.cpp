// `split_edges` leaves a branch in each step. Where it holds for a range of steps, that range gets
// a loop of its own:
//
//     for j in 0..(n + 7) // 8:                for j in 0..n // 8:
//       if 8 * j + 8 <= n: whole tile    ->      whole tile
//       else: guarded tile                     for j in n // 8..(n + 7) // 8:
//                                                guarded tile

#include <optional>

#include "ir/linear.h"
#include "ir/walk.h"
#include "lower/cpu/passes.h"
#include "lower/loops/replace_statements.h"
#include "schedule/cost.h"
#include "texc/maths.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

namespace {

/// A loop with an edge at both ends needs three copies of the edge's code, so that must be this
/// small.
constexpr int max_copied_instructions = 12;

/// The steps of a loop in which a condition holds: `first..last` if `ever`, and otherwise none.
struct Steps {
  Expr ever = true;
  Expr first;
  Expr last;
};

std::optional<Steps> steps_where(const Expr& condition, const For& loop) {
  Steps steps{true, loop.begin, loop.end};
  for (const Expr& part : conjuncts(condition)) {
    if (!uses(part, loop.variable)) {
      steps.ever = conjunction({steps.ever, part});
    } else if (const std::optional<Boundary> boundary = boundary_of(part, loop.variable);
               !boundary) {
      return std::nullopt;
    } else if (boundary->holds_before) {
      steps.last = minimum(steps.last, boundary->step);
    } else {
      steps.first = minimum(maximum(steps.first, boundary->step), loop.end);
    }
  }
  steps.last = maximum(steps.last, steps.first);
  return steps;
}

std::optional<Block> peeled(const For& loop) {
  const If* branch =
      loop.kind == LoopKind::Serial && loop.body.size() == 1 ? loop.body.front().as<If>() : nullptr;
  if (branch == nullptr || branch->kind != If::Kind::Edge || branch->otherwise.empty())
    return std::nullopt;
  const std::optional<Steps> whole = steps_where(branch->condition, loop);
  if (!whole) return std::nullopt;

  const auto part = [&](const Expr& begin, const Expr& end, const Block& body) {
    return For{loop.variable, begin, end, LoopKind::Serial, body};
  };
  if (whole->first.same_as(loop.begin)) {
    const Expr edge = select(whole->ever, whole->last, loop.begin);
    return Block{part(loop.begin, edge, branch->body), part(edge, loop.end, branch->otherwise)};
  }
  if (instruction_count(expressions_in(branch->otherwise)) > max_copied_instructions)
    return std::nullopt;
  return block_of(If{whole->ever,
                     If::Kind::Plain,
                     {part(loop.begin, whole->first, branch->otherwise),
                      part(whole->first, whole->last, branch->body),
                      part(whole->last, loop.end, branch->otherwise)},
                     block_of(part(loop.begin, loop.end, branch->otherwise))});
}

}  // namespace

void peel_edges(Block& block) { replace_loops(block, peeled); }

}  // namespace texc::lowering
