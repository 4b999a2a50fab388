#include "maths/expand.h"

#include "base/half.h"
#include "ir/math_function.h"
#include "maths/floats.h"
#include "maths/half.h"
#include "texc/maths.h"

namespace texc::maths {

using namespace ir;

namespace {

Expr expand_function(const Expr& e, const Target& /*target*/) {
  const Expr& x = e->operands[0];
  if (math_function(e) == MathFunction::Rsqrt) return 1 / sqrt(x);
  if (math_function(e) == MathFunction::Sigmoid) {
    const Expr small = exp(-abs(x));
    return select(x < 0, small, 1) / (1 + small);
  }
  return e;
}

/// float32 has over twice the digits of either half type, so rounding its sums, products, quotients
/// and roots a second time gives the correctly rounded result.
Expr compute_in_float32(const Expr& e, const Target& target) {
  std::vector<Expr> operands;
  operands.reserve(e->operands.size());
  for (const Expr& operand : e->operands) operands.push_back(widen(operand, target));
  if (e.dtype() == Bool) return make(e->op, e->type, std::move(operands), e->value);
  const Expr wide = make(e->op, e->type.with(Float32), std::move(operands), e->value);
  return narrow(expand(wide, target), e.dtype(), target);
}

Expr expand_half_operand(const Expr& e, const Target& target) {
  const Expr& x = e->operands[0];
  switch (e->op) {
    case Op::Neg: return flip(x, 0x8000);
    case Op::Abs: return flip(x, sign_of(x));
    case Op::Cast: return cast(widen(x, target), e.dtype());
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
    case Op::Div:
    case Op::Fma:
    case Op::Min:
    case Op::Max:
    case Op::Math:
    case Op::Eq:
    case Op::Ne:
    case Op::Lt:
    case Op::Le: return compute_in_float32(e, target);
    default: return e;
  }
}

}  // namespace

Expr expand(const Expr& e, const Target& target) {
  if (e->operands.empty()) return e;
  if (e->op == Op::Cast && is_half(e.dtype())) return narrow(e->operands[0], e.dtype(), target);
  if (is_half(e->operands[0].dtype())) return expand_half_operand(e, target);
  return e->op == Op::Math ? expand_function(e, target) : e;
}

}  // namespace texc::maths
