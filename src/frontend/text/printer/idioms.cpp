#include "frontend/text/printer/idioms.h"

namespace texc::text {

using namespace ir;

std::optional<Reduction> as_arg_extreme(const Expr& e) {
  if (e->op != Op::Select) return std::nullopt;
  const Expr& index = e->operands[2];
  if (index->op != Op::Reduce || index->value != 0) return std::nullopt;
  Reduction reduction = Reduction::of(index);
  const ReducerKind kind = reduction.combiner->kind;
  if ((kind != ReducerKind::ArgMin && kind != ReducerKind::ArgMax) || reduction.axes.size() != 1) {
    return std::nullopt;
  }
  const Axis& axis = reduction.axes.front();
  // Only the combiner for skipped points lets a value win for either of two reasons.
  const bool skips = reduction.combiner->results[0]->operands[0]->op == Op::Or;
  const Expr otherwise = skips ? Expr(-1) : select(axis.lo() < axis.hi(), axis.lo(), -1);
  if (!reduction.sources[0].same_as(axis) || (!skips && !is_const(reduction.where, 1)) ||
      !e.same_as(select(index == no_index(), otherwise, index))) {
    return std::nullopt;
  }
  if (!skips) reduction.where = {};
  return reduction;
}

Expr as_written(const Expr& e) {
  if (e->op != Op::Select || e->operands[0]->op != Op::Eq) return e;
  const Expr& shift = e->operands[1];
  const Expr& count = e->operands[0]->operands[1];
  if ((shift->op != Op::Shl && shift->op != Op::Shr) || count.dtype() != e.dtype()) return e;
  const Expr& x = shift->operands[0];
  return e.same_as(shift->op == Op::Shl ? x << count : x >> count)
             ? make(shift->op, e->type, {x, count})
             : e;
}

}  // namespace texc::text
