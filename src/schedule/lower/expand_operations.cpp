#include "ir/math_function.h"
#include "ir/walk.h"
#include "maths/expand.h"
#include "maths/exponential.h"
#include "schedule/import/normalisation.h"
#include "schedule/lower/passes.h"
#include "schedule/multiply_add.h"
#include "texc/maths.h"

namespace texc::schedule {

using namespace ir;

namespace {

/// A divisor whose reciprocal would not be a normal number is scaled first, and so is the dividend.
/// That overflows or underflows only where the quotient does.
Expr times_reciprocal(const Expr& dividend, const Expr& divisor) {
  const Type type = divisor->type;
  const double huge = type.dtype == Float32 ? 0x1p100 : 0x1p900;
  const double factor = type.dtype == Float32 ? 0x1p40 : 0x1p130;
  const Expr scale =
      select(abs(divisor) < 1 / huge, make_float(type, factor),
             select(abs(divisor) > huge, make_float(type, 1 / factor), make_float(type, 1)));
  return dividend * scale * (1 / (divisor * scale));
}

}  // namespace

void expand_operations(Block& block, const Target& target) {
  for_each_statement(block, [](Statement& statement) {
    auto* store = statement.as<Store>();
    if (store == nullptr || !store->combiner) return;
    const std::shared_ptr<const Combiner> combiner = std::exchange(store->combiner, nullptr);
    store->values = (*combiner)(store->targets, store->values);
    for (Expr& value : store->values) value = fuse_multiply_add(value);
  });
  transform_expressions(
      block, Rewriter([&](const Expr& e) {
        if (e->op == Op::Opaque)
          return e->value == nonpositive || is_integer(e.dtype()) ? e : e->operands[0];
        if (e->op == Op::Div && e->value == by_reciprocal)
          return times_reciprocal(e->operands[0], e->operands[1]);
        const bool is_small_exp = e->op == Op::Math && math_function(e) == MathFunction::Exp &&
                                  e->operands[0]->op == Op::Opaque;
        return is_small_exp && target.has_fma ? maths::exp_of_nonpositive(e->operands[0])
                                              : maths::expand(e, target);
      }));
}

}  // namespace texc::schedule
