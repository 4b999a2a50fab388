#include "schedule/multiply_add.h"

#include <optional>
#include <utility>

#include "base/half.h"

namespace texc::schedule {

using namespace ir;

namespace {

std::optional<std::pair<Expr, Expr>> as_product(const Expr& e) {
  if (e->op == Op::Mul) return std::pair(e->operands[0], e->operands[1]);
  // Half values are multiplied as they are summed in float32, which holds their product exactly.
  if (e->op == Op::Cast && e.dtype() == Float32) {
    if (const Expr& inner = e->operands[0]; inner->op == Op::Mul && is_half(inner.dtype())) {
      return std::pair(cast(inner->operands[0], Float32), cast(inner->operands[1], Float32));
    }
  }
  return std::nullopt;
}

}  // namespace

Expr fuse_multiply_add(const Expr& e) {
  if ((e->op != Op::Add && e->op != Op::Sub) || !is_float(e.dtype()) || is_half(e.dtype()))
    return e;
  const bool subtracts = e->op == Op::Sub;
  const Expr& left = e->operands[0];
  const Expr& right = e->operands[1];
  // a * b - a * b is zero, but fusing one side would leave the other's rounding error.
  if (left.same_as(right)) return e;
  if (const auto product = as_product(right)) {
    return make(Op::Fma, e->type,
                {subtracts ? -product->first : product->first, product->second, left});
  }
  if (const auto product = as_product(left)) {
    return make(Op::Fma, e->type, {product->first, product->second, subtracts ? -right : right});
  }
  return e;
}

}  // namespace texc::schedule
