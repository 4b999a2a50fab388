#include "ir/math_function.h"
#include "ir/walk.h"
#include "maths/expand.h"
#include "maths/exponential.h"
#include "schedule/import/normalisation.h"
#include "schedule/lower/passes.h"
#include "schedule/multiply_add.h"

namespace texc::schedule {

using namespace ir;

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
        const bool is_small_exp = e->op == Op::Math && math_function(e) == MathFunction::Exp &&
                                  e->operands[0]->op == Op::Opaque;
        return is_small_exp && target.has_fma ? maths::exp_of_nonpositive(e->operands[0])
                                              : maths::expand(e, target);
      }));
}

}  // namespace texc::schedule
