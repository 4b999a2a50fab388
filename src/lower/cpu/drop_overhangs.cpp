// A vector's last lanes may stick out past the end of a row. If all that they load and store is
// padding, they need no mask, and the guard only has to hold for the first lane:
//
//     vectorized for v in 0..8:            vectorized for v in 0..8:
//       if 8 * j + v < n:           ->       if 8 * j < n:
//         total[v] += P[k, v]                  total[v] += P[k, v]

#include <algorithm>

#include "ir/linear.h"
#include "ir/walk.h"
#include "lower/cpu/passes.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

namespace {

bool is_contiguous(const Expr& offset, const Expr& lane) {
  const std::optional<Linear> stride = stride_of(offset, lane);
  return stride && stride->is_constant() && stride->constant == 1;
}

/// Whether lanes past the end may do all that the first lane does.
bool is_harmless(const Block& body, const Expr& lane) {
  bool harmless = true;
  for_each_statement(body, [&](const Statement& statement) {
    const auto* store = statement.as<Store>();
    harmless &= store == nullptr || uses(store->targets.front(), lane);
    // Under a further mask, the first lane may be idle and its address anything.
    const auto* inner = statement.as<If>();
    harmless &=
        inner == nullptr || inner->kind == If::Kind::Overhang || !uses(inner->condition, lane);
  });
  visit(expressions_in(body), [&](const Expr& e) {
    // A lane past the end could choose a check or a read that no other lane does.
    if (is_choice(e) && uses(e->operands[0], lane))
      harmless &= std::none_of(e->operands.begin() + 1, e->operands.end(),
                               [](const Expr& side) { return side->needs_guard; });
    if ((e->op != Op::Load && e->op != Op::Bounded) || !uses(e, lane)) return;
    harmless &= e->op == Op::Load && e->value != Mark::Guarded &&
                buffer_of(e)->kind != Buffer::Kind::Argument && is_contiguous(e->operands[0], lane);
  });
  return harmless;
}

}  // namespace

void drop_overhangs(Block& block) {
  for_each_statement(block, [](Statement& statement) {
    auto* loop = statement.as<For>();
    if (loop == nullptr || loop->kind != LoopKind::Vector) return;
    // Only the outermost guards: each of those holds in the first lane if it holds in any.
    for (Block* body = &loop->body; body->size() == 1;) {
      auto* guard = body->front().as<If>();
      if (guard == nullptr || guard->kind != If::Kind::Overhang) break;
      const std::optional<Boundary> boundary = boundary_of(guard->condition, loop->variable);
      if (!boundary || !boundary->holds_before || !is_harmless(guard->body, loop->variable)) break;
      guard->condition = substitute(guard->condition, {{loop->variable, make_index(0)}});
      guard->kind = If::Kind::Plain;
      body = &guard->body;
    }
  });
}

}  // namespace texc::lowering
