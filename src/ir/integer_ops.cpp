#include "ir/integer_ops.h"

#include "base/diagnostics.h"

namespace texc::ir {

std::int64_t fold_integers(Op op, DType dtype, std::int64_t a, std::int64_t b) {
  // Wide enough that nothing overflows before the result wraps.
  __extension__ using Wide = __int128;
  const auto widen = [&](std::int64_t v) {
    return dtype == UInt64 ? Wide{static_cast<std::uint64_t>(v)} : Wide{v};
  };
  const auto wrap = [](auto v) { return static_cast<std::int64_t>(v); };
  const Wide x = widen(a);
  const Wide y = widen(b);
  const auto quotient = [&] { return x / y - (x % y != 0 && (x < 0) != (y < 0) ? 1 : 0); };
  switch (op) {
    case Op::Add: return wrap(x + y);
    case Op::Sub: return wrap(x - y);
    case Op::Mul: return wrap(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b));
    case Op::FloorDiv: return y == 0 ? 0 : wrap(quotient());
    case Op::Mod: return y == 0 ? 0 : wrap(x - quotient() * y);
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
