#include <algorithm>
#include <cmath>

#include "base/half.h"
#include "ir/dot_products.h"
#include "ir/math_function.h"
#include "ir/walk.h"
#include "lower/loops/passes.h"
#include "maths/expand.h"
#include "maths/exponential.h"
#include "schedule/multiply_add.h"
#include "texc/maths.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

namespace {

/// Markstein's division: the product with the reciprocal, corrected by its exact remainder, is the
/// correctly rounded quotient. Only where that remainder underflows, which in float32 takes a
/// dividend below 2^-100, can the last bit differ.
Expr divide_by_reciprocal(const Expr& dividend, const Expr& divisor) {
  const Expr reciprocal = 1 / divisor;
  const Expr estimate = dividend * reciprocal;
  const Expr remainder = make(Op::Fma, dividend->type, {-divisor, estimate, dividend});
  return make(Op::Fma, dividend->type, {remainder, reciprocal, estimate});
}

/// Whether `e` is `fma(1, x, y)` or `fma(-1, x, y)`, as unrolling a loop over signs leaves it.
bool is_signed_sum(const Expr& e) {
  return e->op == Op::Fma && !is_half(e.dtype()) && is_const(e->operands[0]) &&
         std::abs(e->operands[0]->float_value()) == 1;
}

bool is_exp(const Expr& e) {
  return e->op == Op::Math && math_function(e) == MathFunction::Exp && !is_half(e.dtype());
}

/// Whether `e` adds or subtracts a constant beside which a tiny number vanishes, as a huge one does
/// not.
bool is_offset(const Expr& e) {
  const auto is_moderate = [](const Expr& c) {
    return is_const(c) && std::abs(c->float_value()) > 0x1p-60 &&
           std::abs(c->float_value()) < 0x1p60;
  };
  return (e->op == Op::Add || e->op == Op::Sub) && is_float(e.dtype()) &&
         std::ranges::any_of(e->operands, is_moderate);
}

/// Expands each `exp` that is used only as in `1 + exp(x)`, with the same bits in less code.
Expr expand_offset_exps(const Expr& value) {
  ExprMap<bool> is_only_offset;
  visit({value}, [&](const Expr& e) {
    for (const Expr& operand : e->operands) {
      if (is_exp(operand)) is_only_offset.try_emplace(operand, true).first->second &= is_offset(e);
    }
  });
  if (is_only_offset.empty()) return value;
  // One that has another inside it is a new node by the time that it is met, and stays as it is.
  const auto suits = [&](const Expr& e) { return is_only_offset[e]; };
  return rewrite(value, [&](const Expr& e) {
    if (!is_offset(e) || std::ranges::none_of(e->operands, suits)) return e;
    Expr sum = map_operands(
        e, [&](const Expr& x) { return suits(x) ? maths::exp_unless_tiny(x->operands[0]) : x; });
    if (e->op == Op::Sub) return sum;
    // Its last multiply is by a power of two, so fusing that changes no bit.
    const std::size_t offset = is_const(e->operands[0]) ? 0 : 1;
    return add_fused(sum->operands[offset], sum->operands[1 - offset]);
  });
}

}  // namespace

void expand_operations(Block& block, const Target& target) {
  for_each_statement(block, [](Statement& statement) {
    auto* store = statement.as<Store>();
    if (store == nullptr || !store->combiner) return;
    const std::shared_ptr<const Combiner> combiner = std::exchange(store->combiner, nullptr);
    store->values = accumulate(*combiner, store->targets, store->values);
  });
  if (target.has_fma) transform_expressions(block, expand_offset_exps);
  transform_expressions(
      block, Rewriter([&](const Expr& e) {
        if (e->op == Op::Opaque)
          return e->value != Mark::Unmarked || is_integer(e.dtype()) ? e : e->operands[0];
        if (e->op == Op::Div && e->value == Mark::ShareOfTotal && target.has_fma)
          return divide_by_reciprocal(e->operands[0], e->operands[1]);
        if (e->op == Op::Word && target.gpu && e->operands[0].dtype() == UInt16 &&
            e.dtype() == UInt32)
          return e;
        if (e->op == Op::Word || e->op == Op::Dot) return expand_dot_product(e, target);
        if (is_signed_sum(e)) {
          return make(e->operands[0]->float_value() > 0 ? Op::Add : Op::Sub, e->type,
                      {e->operands[2], e->operands[1]});
        }
        const bool is_small_exp = is_exp(e) && e->operands[0]->op == Op::Opaque;
        return is_small_exp && target.has_fma ? maths::exp_of_nonpositive(e->operands[0])
                                              : maths::expand(e, target);
      }));
}

}  // namespace texc::lowering
