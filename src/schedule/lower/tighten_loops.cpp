#include "ir/linear.h"
#include "schedule/lower/passes.h"
#include "texc/maths.h"

namespace texc::schedule {

using namespace ir;

namespace {

/// Narrows the loop to the steps where `condition` holds, if those are a range.
bool narrow(For& loop, const Expr& condition) {
  const std::optional<Linear> slack = slack_of(condition);
  if (!slack || condition->reads_memory || condition->needs_guard) return false;
  const std::optional<Linear> stride = stride_of(slack->expr(), loop.variable);
  if (!stride || !stride->is_constant() || stride->constant == 0) return false;

  const std::int64_t step = stride->constant;
  const Linear rest = *slack - Linear::atom(loop.variable, step);
  if (step < 0) {
    loop.end = minimum(loop.end, floordiv((rest - step).expr(), -step));
  } else {
    loop.begin = maximum(loop.begin, floordiv((Linear(step - 1) - rest).expr(), step));
  }
  return true;
}

}  // namespace

void tighten_loops(Block& block) {
  for_each_statement(block, [](Statement& statement) {
    auto* loop = statement.as<For>();
    if (loop == nullptr || is_tile(loop->kind)) return;
    for (Block* body = &loop->body; body->size() == 1;) {
      auto* guard = body->front().as<If>();
      if (guard == nullptr || !guard->otherwise.empty()) break;
      if (narrow(*loop, guard->condition)) guard->condition = true;
      body = &guard->body;
    }
  });
}

}  // namespace texc::schedule
