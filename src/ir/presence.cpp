#include "ir/presence.h"

#include "ir/simplify.h"
#include "ir/walk.h"
#include "texc/maths.h"

namespace texc::ir {

namespace {

/// Whether `e` is its other operand, because the one at `side` is a constant that changes nothing.
bool is_neutral_at(const Expr& e, std::size_t side) {
  const Expr& operand = e->operands[side];
  const DType dtype = operand.dtype();
  switch (e->op) {
    case Op::Add:
    case Op::BitOr:
    case Op::BitXor: return operand.same_as(make_const(dtype, 0));
    case Op::Mul: return operand.same_as(make_const(dtype, 1));
    case Op::BitAnd: return operand.same_as(make_const(dtype, -1));
    case Op::Min: return operand.same_as(max_value(dtype));
    case Op::Max: return operand.same_as(min_value(dtype));
    default: return false;
  }
}

/// The rules that the simplifier lacks, as they do not keep NaN or the sign of a zero.
Expr fold_constant_operand(const Expr& e) {
  if (e->operands.size() != 2) return simplify(e);
  const Expr& a = e->operands[0];
  const Expr& b = e->operands[1];
  if (is_neutral_at(e, 0)) return b;
  if (is_neutral_at(e, 1)) return a;
  const auto are_ends = [](const Expr& low, const Expr& high) {
    return low.same_as(min_value(low.dtype())) || high.same_as(max_value(high.dtype()));
  };
  if (e->op == Op::Le && are_ends(a, b)) return true;
  if (e->op == Op::Lt && are_ends(b, a)) return false;
  if ((e->op == Op::Eq || e->op == Op::Ne) && is_const(a) && is_const(b) && is_float(a.dtype()))
    return (a->float_value() == b->float_value()) == (e->op == Op::Eq);
  return simplify(e);
}

}  // namespace

bool lacks_identity(const Combiner& combiner) {
  if (combiner.kind != ReducerKind::Custom) return false;
  std::vector<Expr> results = combiner(combiner.earlier, combiner.identity);
  for (Expr& result : results) result = rewrite(result, fold_constant_operand);
  return !same(results, combiner.earlier);
}

std::shared_ptr<const Combiner> with_presence(const Combiner& combiner) {
  Combiner marked = combiner;
  marked.kind = ReducerKind::Custom;
  const Expr has_earlier = make_variable("has_a", Variable::Kind::Value, Bool);
  const Expr has_later = make_variable("has_b", Variable::Kind::Value, Bool);
  for (std::size_t i = 0; i < combiner.results.size(); ++i) {
    marked.results[i] =
        select(has_later, select(has_earlier, combiner.results[i], combiner.later[i]),
               combiner.earlier[i]);
  }
  marked.earlier.push_back(has_earlier);
  marked.later.push_back(has_later);
  marked.results.push_back(has_earlier | has_later);
  marked.identity.emplace_back(false);
  return std::make_shared<const Combiner>(std::move(marked));
}

}  // namespace texc::ir
