#include "ir/offset.h"
#include "ir/walk.h"
#include "lower/loops/passes.h"

namespace texc::lowering {

using namespace ir;

void flatten(Block& block) {
  const auto to_offset = [](const Expr& e) {
    return e->op == Op::Load ? make_load(buffer_of(e), {offset_of(e)}, e->value) : e;
  };
  transform_expressions(block, Rewriter(to_offset));
}

}  // namespace texc::lowering
