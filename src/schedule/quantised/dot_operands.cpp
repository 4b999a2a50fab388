#include "schedule/quantised/dot_operands.h"

#include <cmath>
#include <tuple>

#include "ir/walk.h"

namespace texc::schedule {

using namespace ir;

namespace {

constexpr int nibble = 4;
constexpr int longest_run = 64;

std::optional<DotOperands::Side> side_for(
    const Plan& plan, const Expr& factor, DType part,
    const std::function<bool(const Expr&)>& may_be_zero_point) {
  const int bits = 8 * static_cast<int>(size_of(part));
  const bool is_constant = reads_only_constants(plan, factor);
  if (is_constant) {
    const ValueRange half = ValueRange::of_bits(bits / 2, bits / 2 != nibble);
    if (const std::optional<Levels> levels = levels_within(plan, factor, half, may_be_zero_point))
      return {{factor, *levels, part, bits / 2, true}};
  }
  const std::optional<Levels> levels =
      levels_within(plan, factor, ValueRange::of(part), may_be_zero_point);
  if (!levels) return std::nullopt;
  return {{factor, *levels, part, bits, is_constant}};
}

/// Longer runs come first, and then fewer sums to take in each call.
auto rank_of(const DotOperands& operands) {
  int sums = 0;
  for (const std::size_t i : {0, 1}) {
    if (!is_const(operands.sides[i].levels.zero, 0) && !operands.sides[1 - i].is_constant) ++sums;
  }
  return std::tuple(-std::min(operands.run, 8), sums);
}

}  // namespace

int DotOperands::terms() const {
  return instruction->parts() * (sides[0].bits == nibble || sides[1].bits == nibble ? 2 : 1);
}

double DotOperands::multiplications(double length) const {
  const int pairs = terms() / instruction->parts();
  const double per_step = pairs + (instruction->sums_in_int16 ? std::ceil(1.0 * pairs / run) : 0);
  return per_step * std::ceil(length / terms()) / length;
}

std::optional<DotOperands> dot_operands(const Plan& plan, const std::vector<Expr>& factors,
                                        const DotInstruction& instruction,
                                        const std::function<bool(const Expr&)>& may_be_zero_point) {
  std::optional<DotOperands> best;
  for (const std::size_t first : {0, 1}) {
    const auto left = side_for(plan, factors[first], instruction.left, may_be_zero_point);
    const auto right = side_for(plan, factors[1 - first], instruction.right, may_be_zero_point);
    if (!left || !right) continue;
    const double pair = 2 * left->levels.range.magnitude() * right->levels.range.magnitude();
    const double run = instruction.sums_in_int16 ? ValueRange::of(Int16).highest / pair : 1;
    const DotOperands operands{
        &instruction, {*left, *right}, static_cast<int>(std::min<double>(run, longest_run))};
    if (operands.run > 0 && (!best || rank_of(operands) < rank_of(*best))) best = operands;
  }
  return best;
}

std::optional<std::vector<Expr>> ends_of_distance(const Plan& plan, const Nest& nest,
                                                  const std::vector<Expr>& factors) {
  Expr difference = factors[0];
  while (difference->op == Op::Cast && is_integer(difference->operands[0].dtype()) &&
         never_wraps(plan, difference))
    difference = Expr(difference->operands[0]);
  if (!factors[0].same_as(factors[1]) || difference->op != Op::Sub ||
      !never_wraps(plan, difference))
    return std::nullopt;
  const std::vector<Expr>& ends = difference->operands;
  for (const std::size_t i : {0, 1}) {
    const auto is_own = [&](const Axis& axis) {
      return uses(ends[i], axis) && !uses(ends[1 - i], axis);
    };
    if (std::ranges::none_of(nest.axes, is_own) ||
        !ValueRange::of(Int16).contains(value_range(plan, ends[i])))
      return std::nullopt;
  }
  return std::vector{cast(ends[0], Int32), cast(ends[1], Int32)};
}

bool sum_fits_int32(const Plan& plan, const std::vector<Expr>& factors, double terms) {
  for (const Expr& factor : factors) terms *= value_range(plan, factor).magnitude();
  return terms <= ValueRange::of(Int32).highest;
}

double terms_of(const Nest& nest) {
  double terms = 1;
  for (const Axis& axis : nest.reduce_axes)
    terms *= is_const(axis.hi()) ? static_cast<double>(axis.hi()->value) : INFINITY;
  return terms;
}

}  // namespace texc::schedule
