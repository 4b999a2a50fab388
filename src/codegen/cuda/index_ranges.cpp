#include "codegen/cuda/index_ranges.h"

#include <algorithm>
#include <cmath>

namespace texc::codegen::cuda {

using namespace ir;

namespace {

constexpr double largest_small = (1 << 30) - 1;
/// Doubles are exact up to here. A bound beyond it counts as unknown.
constexpr double largest_exact = 0x1p52;

}  // namespace

void IndexRanges::set(const Expr& variable, Range range) {
  // Versions of a loop share their variable.
  if (!variables_.insert_or_assign(variable, range).second) derived_.clear();
}

void IndexRanges::add_loop(const Expr& variable, const Expr& begin, const Expr& end) {
  const Range first = range_of(begin);
  const Range last = range_of(end);
  // The counter also holds its first value if the loop has no steps.
  set(variable, {first.lowest, std::max(first.highest, last.highest - 1)});
}

void IndexRanges::add_name(const Expr& variable, const Expr& value) {
  set(variable, range_of(value));
}

bool IndexRanges::is_small(const Expr& e) {
  const Range range = range_of(e);
  return range.lowest >= -largest_small && range.highest <= largest_small;
}

IndexRanges::Range IndexRanges::range_of(const Expr& e) {
  if (!e->is_index) return {};
  if (is_const(e)) return {static_cast<double>(e->value), static_cast<double>(e->value)};
  if (const auto known = variables_.find(e); known != variables_.end()) return known->second;
  if (const auto known = derived_.find(e); known != derived_.end()) return known->second;
  Range range = derive(e);
  if (std::abs(range.lowest) > largest_exact) range.lowest = Range().lowest;
  if (std::abs(range.highest) > largest_exact) range.highest = Range().highest;
  return derived_[e] = range;
}

IndexRanges::Range IndexRanges::derive(const Expr& e) {
  if (e->op == Op::Var) return is_size(e) ? Range{0} : Range{};
  const std::vector<Expr>& in = e->operands;
  if (e->op == Op::Bounded) return {0, std::max(range_of(in[1]).highest - 1, 0.0)};
  const Range a = range_of(in[e->op == Op::Select ? 1 : 0]);
  const Range b = range_of(in.back());
  switch (e->op) {
    case Op::Neg: return {-a.highest, -a.lowest};
    case Op::Add: return {a.lowest + b.lowest, a.highest + b.highest};
    case Op::Sub: return {a.lowest - b.highest, a.highest - b.lowest};
    case Op::Mul: {
      const auto [lowest, highest] = std::minmax(
          {a.lowest * b.lowest, a.lowest * b.highest, a.highest * b.lowest, a.highest * b.highest});
      return {lowest, highest};
    }
    case Op::FloorDiv: {
      if (b.lowest < 0) return {};
      // A bound that is unknown stays so.
      const double by = a.highest > largest_exact ? 1 : std::max(b.lowest, 1.0);
      return {std::min(a.lowest, 0.0), std::max(std::floor(a.highest / by), 0.0)};
    }
    case Op::Mod:
      if (b.lowest < 0) return {};
      // A natural remainder is C's, which is negative in a thread that a guard is about to stop.
      return {a.lowest < 0 ? -b.highest : 0, std::max(b.highest - 1, 0.0)};
    case Op::Min: return {std::min(a.lowest, b.lowest), std::min(a.highest, b.highest)};
    case Op::Max: return {std::max(a.lowest, b.lowest), std::max(a.highest, b.highest)};
    case Op::Select: return {std::min(a.lowest, b.lowest), std::max(a.highest, b.highest)};
    default: return {};
  }
}

}  // namespace texc::codegen::cuda
