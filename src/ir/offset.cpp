#include "ir/offset.h"

namespace texc::ir {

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

Expr elements_in(const Buffer& buffer) {
  Expr count = make_index(1);
  for (const Expr& extent : buffer.shape) count = count * extent;
  return count;
}

}  // namespace texc::ir
