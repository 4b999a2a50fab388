#include "maths/expand.h"

#include "base/half.h"
#include "ir/math_function.h"
#include "maths/exponential.h"
#include "maths/floats.h"
#include "maths/half.h"
#include "maths/logarithm.h"
#include "maths/power.h"
#include "maths/trigonometry.h"
#include "texc/maths.h"

namespace texc::maths {

using namespace ir;

namespace {

bool never_negative(const Expr& x) {
  if (is_const(x)) return x->float_value() >= 0;
  return x->op == Op::Abs || (x->op == Op::Mul && x->operands[0].same_as(x->operands[1]));
}

/// Sees through the usual spellings of a Gaussian's or a softplus's exponent.
bool never_positive(const Expr& x) {
  if (is_const(x)) return x->float_value() <= 0;
  if (x->op == Op::Neg) return never_negative(x->operands[0]);
  if (x->op != Op::Mul && x->op != Op::Div) return false;
  const Expr& a = x->operands[0];
  const Expr& b = x->operands[1];
  if (x->op == Op::Div) return is_const(b) && b->float_value() > 0 && never_positive(a);
  return never_negative(b) ? never_positive(a) : never_negative(a) && never_positive(b);
}

/// `small` is `exp(-abs(x))`, which cannot overflow.
Expr sigmoid_from(const Expr& x, const Expr& small) {
  return select(x < 0, small, 1) / (1 + small);
}

/// The approximations count on fused multiply-adds, so other CPUs call the C library.
Expr without_fma(const Expr& e) {
  if (math_function(e) != MathFunction::Sigmoid) return e;
  const Expr& x = e->operands[0];
  return sigmoid_from(x, exp(-abs(x)));
}

Expr expand_function(const Expr& e, const Target& target) {
  using enum MathFunction;
  const MathFunction function = math_function(e);
  const Expr& x = e->operands.front();
  const Expr& y = e->operands.back();
  if (function == Rsqrt) return 1 / sqrt(x);
  if (function == Pow) {
    if (Expr power = simple_power(x, y); power.defined()) return power;
  }
  if (!target.has_fma) return without_fma(e);
  switch (function) {
    case Exp: return never_positive(x) ? exp_of_nonpositive(x) : expand_exp(x);
    case Exp2: return expand_exp2(x);
    case Expm1: return expand_expm1(x);
    case Sinh: return expand_sinh(x);
    case Cosh: return expand_cosh(x);
    case Tanh: return expand_tanh(x);
    case Erf: return expand_erf(x);
    case Sigmoid: return sigmoid_from(x, exp_of_nonpositive(-abs(x)));
    case Log: return expand_log(x);
    case Log2: return expand_log2(x);
    case Log10: return expand_log10(x);
    case Log1p: return expand_log1p(x);
    case Pow: return expand_pow(x, y);
    case Sin: return expand_sin(x);
    case Cos: return expand_cos(x);
    case Tan: return expand_tan(x);
    case Asin: return expand_asin(x);
    case Acos: return expand_acos(x);
    case Atan: return expand_atan(x);
    case Atan2: return expand_atan2(x, y);
    default: return e;
  }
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
