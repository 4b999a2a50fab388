// Most CPUs have no masked load of bytes, so one goes lane by lane. But its idle lanes are mostly
// within the buffer too, and may then be read, as nothing uses what they hold:
//
//     X[v, mask]   ->   select(all of v is within X, X[v], X[v, mask])

#include <utility>

#include "ir/offset.h"
#include "ir/vectors.h"
#include "ir/walk.h"
#include "lower/cpu/passes.h"
#include "texc/maths.h"

namespace texc::lowering {

using namespace ir;

void unmask_loads(Block& block, const Target& target) {
  Rewriter unmask([&](const Expr& e) {
    if (e->op != Op::Load || e->operands.size() < 2 || target.can_mask(e.dtype())) return e;
    const BufferPtr buffer = buffer_of(e);
    const Expr& offsets = e->operands[0];
    if (buffer->kind == Buffer::Kind::Register || offsets->op != Op::Ramp ||
        !is_const(offsets->operands[1], 1) || !free_variables(elements_in(*buffer)).empty())
      return e;
    const Expr& first = offsets->operands[0];
    return select(0 <= first && first <= elements_in(*buffer) - e->type.lanes,
                  make_load(buffer, {offsets}, Mark::Guarded),
                  make_load(buffer, e->operands, Mark::Guarded));
  });
  // Not the targets of stores, whose idle lanes may be another thread's.
  for_each_statement(block, [&](Statement& statement) {
    if (auto* store = statement.as<Store>()) {
      for (Expr& value : store->values) value = unmask(value);
    }
  });
}

}  // namespace texc::lowering
