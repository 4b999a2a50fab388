#include "ir/walk.h"
#include "schedule/lower/passes.h"

namespace texc::schedule {

using namespace ir;

Expr offset_of(const Expr& load) {
  const std::vector<Expr>& shape = buffer_of(load)->shape;
  Expr offset = make_index(0);
  for (std::size_t d = 0; d < shape.size(); ++d) {
    // No offset in an empty buffer is used, but a stride of 0 would drop an index and its check.
    const Expr extent = is_const(shape[d], 0) ? make_index(1) : shape[d];
    offset = d == 0 ? load->operands[d] : offset * extent + load->operands[d];
  }
  return offset;
}

void flatten(Block& block) {
  const auto to_offset = [](const Expr& e) {
    return e->op == Op::Load ? make_load(buffer_of(e), {offset_of(e)}, e->value) : e;
  };
  transform_expressions(block, Rewriter(to_offset));
}

}  // namespace texc::schedule
