#include "schedule/import/wrapping.h"

#include <algorithm>
#include <cmath>

#include "base/size_limits.h"
#include "ir/walk.h"

namespace texc::schedule {

using namespace ir;

namespace {

constexpr double largest_count = max_size;
constexpr double largest_safe = 0x1p62;

}  // namespace

void WrapAnalysis::add_axis(const Axis& axis) {
  const bool is_fixed = is_const(axis.lo()) && is_const(axis.hi());
  known_[axis] = {
      is_fixed ? std::max(magnitude(axis.lo()).bound, magnitude(axis.hi()).bound) : largest_count,
      false};
}

WrapAnalysis::Magnitude WrapAnalysis::magnitude(const Expr& e) {
  if (is_const(e)) return {std::abs(static_cast<double>(e->value)), false};
  if (const auto found = known_.find(e); found != known_.end()) return found->second;
  if (e->op == Op::Var || e->op == Op::Bounded) return {largest_count, e->op == Op::Var};

  const Expr& left = e->operands[e->op == Op::Select ? 1 : 0];
  const Expr& right = e->operands.back();
  const Magnitude a = magnitude(left);
  const Magnitude b = magnitude(right);
  Magnitude result{std::max(a.bound, b.bound),
                   (a.is_size || is_const(left)) && (b.is_size || is_const(right))};
  if (e->op == Op::Add || e->op == Op::Sub) result.bound = a.bound + b.bound;
  if (e->op == Op::FloorDiv) result.bound = a.bound;
  if (e->op == Op::Mod) result.bound = b.bound;
  if (e->op == Op::Mul) {
    const bool is_count = (a.is_size || b.is_size) && std::min(a.bound, b.bound) >= largest_count;
    result.bound = a.bound * b.bound / (is_count ? largest_count : 1);
    if (is_count && result.is_size) result.bound = max_product_of_sizes;
  }
  return known_[e] = result;
}

Expr WrapAnalysis::protect(const Expr& e) {
  const bool can_grow = e->op == Op::Add || e->op == Op::Sub || e->op == Op::Mul;
  if (!can_grow || !e->is_index || magnitude(e).bound < largest_safe) return e;
  return with_operands(e, {make(Op::Opaque, Int64, {e->operands[0]}), e->operands[1]});
}

}  // namespace texc::schedule
