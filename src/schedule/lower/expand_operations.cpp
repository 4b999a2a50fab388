#include "ir/walk.h"
#include "maths/expand.h"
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
  transform_expressions(block, Rewriter([&](const Expr& e) {
                          return e->op == Op::Opaque && !is_integer(e.dtype())
                                     ? e->operands[0]
                                     : maths::expand(e, target);
                        }));
}

}  // namespace texc::schedule
