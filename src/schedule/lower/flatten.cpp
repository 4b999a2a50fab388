#include "ir/walk.h"
#include "schedule/lower/passes.h"

namespace texc::schedule {

using namespace ir;

Expr offset_of(const Expr& load) {
  const std::vector<Expr>& shape = buffer_of(load)->shape;
  Expr offset = make_index(0);
  for (std::size_t d = 0; d < shape.size(); ++d)
    offset = d == 0 ? load->operands[d] : offset * shape[d] + load->operands[d];
  return offset;
}

void flatten(Block& block) {
  const auto to_offset = [](const Expr& e) {
    return e->op == Op::Load ? make_load(buffer_of(e), {offset_of(e)}, e->value) : e;
  };
  transform_expressions(block, Rewriter(to_offset));
}

}  // namespace texc::schedule
