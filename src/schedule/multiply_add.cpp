#include "schedule/multiply_add.h"

#include "base/half.h"
#include "ir/dot_products.h"
#include "ir/walk.h"

namespace texc::schedule {

using namespace ir;

Expr add_fused(const Expr& a, const Expr& b) {
  if (b->op == Op::Mul) return make(Op::Fma, a->type, {b->operands[0], b->operands[1], a});
  // Half values are multiplied as they are summed in float32, which holds their product exactly.
  if (b->op == Op::Cast && b.dtype() == Float32) {
    if (const Expr& inner = b->operands[0]; inner->op == Op::Mul && is_half(inner.dtype())) {
      return make(Op::Fma, a->type,
                  {cast(inner->operands[0], Float32), cast(inner->operands[1], Float32), a});
    }
  }
  return a + b;
}

bool is_float_sum(const Combiner& combiner, std::size_t i) {
  const Expr& result = combiner.results[i];
  const std::vector<Expr> operands{combiner.earlier[i], combiner.later[i]};
  if (result->op != Op::Add || !is_float(result.dtype()) ||
      position(result->operands, operands[0]) < 0 || position(result->operands, operands[1]) < 0)
    return false;
  for (std::size_t other = 0; other < combiner.results.size(); ++other) {
    if (other != i && uses_any(combiner.results[other], operands)) return false;
  }
  return true;
}

std::vector<Expr> accumulate(const Combiner& combiner, const std::vector<Expr>& accumulators,
                             const std::vector<Expr>& operands) {
  std::vector<Expr> results = combiner(accumulators, operands);
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (is_float_sum(combiner, i)) results[i] = add_fused(accumulators[i], operands[i]);
    if (combiner.kind == ReducerKind::Sum && operands[i]->op == Op::Dot &&
        is_const(operands[i]->operands.front(), 0))
      results[i] = add_dot(accumulators[i], operands[i]);
  }
  return results;
}

}  // namespace texc::schedule
