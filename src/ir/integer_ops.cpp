#include "ir/integer_ops.h"

#include "base/diagnostics.h"

namespace texc::ir {

std::int64_t fold_integers(Op op, DType dtype, std::int64_t a, std::int64_t b) {
  const auto wrap = [](auto v) { return static_cast<std::int64_t>(v); };
  const Wide x = widened(dtype, a);
  const Wide y = widened(dtype, b);
  switch (op) {
    case Op::Add: return wrap(x + y);
    case Op::Sub: return wrap(x - y);
    case Op::Mul: return wrap(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b));
    case Op::FloorDiv: return wrap(floor_quotient(x, y));
    case Op::Mod: return y == 0 ? 0 : wrap(x - floor_quotient(x, y) * y);
    case Op::Min: return x < y ? a : b;
    case Op::Max: return x < y ? b : a;
    case Op::BitAnd: return a & b;
    case Op::BitOr: return a | b;
    case Op::BitXor: return a ^ b;
    case Op::Shl: return wrap(static_cast<std::uint64_t>(a) << (b & 63));
    case Op::Shr: return wrap(x >> (b & 63));
    case Op::Eq: return wrap(x == y);
    case Op::Ne: return wrap(x != y);
    case Op::Lt: return wrap(x < y);
    case Op::Le: return wrap(x <= y);
    default: bug("not a binary integer operation");
  }
}

}  // namespace texc::ir
