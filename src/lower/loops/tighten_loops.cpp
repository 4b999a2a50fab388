//     for i in 0..8:                       for i in 0..minimum(8, n - at):
//       if at + i < n: Y[at + i] = ..  ->    Y[at + i] = ..

#include "ir/linear.h"
#include "lower/loops/passes.h"
#include "texc/maths.h"

namespace texc::lowering {

using namespace ir;

bool narrow_loop(For& loop, const Expr& condition) {
  const std::optional<Boundary> boundary = boundary_of(condition, loop.variable);
  if (!boundary) return false;
  if (boundary->holds_before) {
    loop.end = minimum(loop.end, boundary->step);
  } else {
    loop.begin = maximum(loop.begin, boundary->step);
  }
  return true;
}

void tighten_loops(Block& block) {
  for_each_statement(block, [](Statement& statement) {
    auto* loop = statement.as<For>();
    if (loop == nullptr || is_tile(loop->kind) || is_bound(loop->kind)) return;
    for (Block* body = &loop->body; body->size() == 1;) {
      auto* guard = body->front().as<If>();
      if (guard == nullptr || !guard->otherwise.empty()) break;
      if (narrow_loop(*loop, guard->condition)) guard->condition = true;
      body = &guard->body;
    }
  });
}

}  // namespace texc::lowering
