#pragma once

#include "ir/node.h"
#include "ir/typing.h"

namespace texc::ir {

/// The operations on real floats in the node itself. A comparison or a maths function is one.
inline int operations_in(const Expr& e) {
  if (e->operands.empty()) return 0;
  const DType dtype = e->operands.front().dtype();
  const bool complex = is_complex(dtype);
  if (!complex && !is_float(dtype)) return 0;
  switch (e->op) {
    case Op::Add:
    case Op::Sub: return complex ? 2 : 1;
    case Op::Mul: return complex ? 6 : 1;
    case Op::Div: return complex ? 11 : 1;
    case Op::Min:
    case Op::Max:
    case Op::Lt:
    case Op::Le:
    case Op::Math: return 1;
    default: return 0;
  }
}

}  // namespace texc::ir
