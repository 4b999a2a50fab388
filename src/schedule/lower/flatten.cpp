#include "ir/walk.h"
#include "schedule/lower/passes.h"

namespace texc::schedule {

using namespace ir;

void flatten(Block& block) {
  transform_expressions(block, Rewriter([](const Expr& e) {
                          if (e->op != Op::Load) return e;
                          const BufferPtr buffer = buffer_of(e);
                          Expr offset = make_index(0);
                          for (std::size_t d = 0; d < e->operands.size(); ++d) {
                            offset = d == 0 ? e->operands[d]
                                            : offset * buffer->shape[d] + e->operands[d];
                          }
                          return make_load(buffer, {offset}, e->value);
                        }));
}

}  // namespace texc::schedule
