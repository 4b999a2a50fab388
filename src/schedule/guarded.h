#pragma once

#include "ir/walk.h"

namespace texc::schedule {

/// `value` for an arm of a select that keeps its axes in range. Its loads are marked as needing
/// that guard, and its divisions no longer assume that their operands are not negative.
inline Expr under_guard(const Expr& value) {
  using ir::Op;
  return ir::rewrite(value, [](const Expr& e) {
    if (e->op == Op::Load)
      return ir::make(e->op, e->type, e->operands, ir::Mark::Guarded, e->payload);
    if (e->op == Op::FloorDiv || e->op == Op::Mod) return ir::make(e->op, e->type, e->operands);
    return e;
  });
}

/// Whether `e` is a select that guards reads, as at a padded border.
inline bool guards_reads(const Expr& e) {
  return e->op == ir::Op::Select && (e->operands[1]->needs_guard || e->operands[2]->needs_guard);
}

/// `value` where `condition` holds, and otherwise zero.
inline Expr zero_unless(const Expr& condition, const Expr& value) {
  return select(condition, under_guard(value), ir::make_const(value->type, 0));
}

}  // namespace texc::schedule
