// Quantised constants in a sum of floats are stored again, in the form that vectors unpack fastest,
// however the program has packed them:
//
//     Z[i, j] = sum(X[i, k] * float32(the nibble for j and k - 8) * scale[j, k // 32], axis=k)
//
// reads `Z_words[k // 8, j]`, in which two shifts find each step, and `Z_scales[k // 32, j]`.

#include <algorithm>

#include "base/diagnostics.h"
#include "ir/simplify.h"
#include "ir/walk.h"
#include "schedule/cost.h"
#include "schedule/primitives/define.h"
#include "schedule/primitives/new_nests.h"
#include "schedule/primitives/primitives.h"
#include "schedule/quantised/factors.h"
#include "schedule/quantised/word_table.h"
#include "schedule/safe_reads.h"

namespace texc::schedule {

using namespace ir;

namespace {

constexpr int word_bits = 32;

/// A table of what changes only every so many steps, or never, with the pure axes last.
Expr per_block(Plan& plan, const LoopId& loop, const std::string& suffix, const Expr& value) {
  const std::int64_t period = period_along(value, loop.axis);
  if (period == 1 || (period == 0 && instruction_count({value}) <= 1)) return value;
  const Nest& nest = plan[loop.nest];
  std::vector<Axis> axes = axes_used(nest, {value});
  std::ranges::stable_sort(axes, {},
                           [&](const Axis& a) { return position(nest.axis_variables(), a); });
  if (period == 0) return tabulate(plan, loop.nest, nest.name + suffix, axes, value);
  for (Axis& axis : axes) {
    if (axis.same_as(loop.axis))
      axis = Axis(axis, axis.lo(), simplify(floordiv(axis.hi() + (period - 1), period)));
  }
  const Expr first = simplify(substitute(value, {{loop.axis, loop.axis * period}}));
  return substitute(tabulate(plan, loop.nest, nest.name + suffix, axes, first),
                    {{loop.axis, floordiv(loop.axis, period)}});
}

/// The integer as it is read from words, or nothing if it takes more than a byte.
Expr from_words(Plan& plan, const LoopId& loop, const Expr& integer) {
  const auto may_be_zero_point = [&](const Expr& e) { return period_along(e, loop.axis) != 1; };
  for (const int bits : {4, 8}) {
    const ValueRange room = ValueRange::of_bits(bits, true);
    const std::optional<Levels> levels = levels_within(plan, integer, room, may_be_zero_point);
    if (!levels) continue;
    const int count = word_bits / bits;
    const auto pack = [&](const std::vector<Expr>& steps) {
      Expr word = make_const(Int32, 0);
      for (int i = 0; i < count; ++i) word = word | ((steps[i] & ((1 << bits) - 1)) << (bits * i));
      return word;
    };
    const WordTable words(plan, loop, plan[loop.nest].name + "_words", levels->level,
                          {count, pack});
    const Expr above = cast(word_bits - bits - loop.axis % count * bits, Int32);
    Expr level =
        make(Op::Shl, Int32, {words[floordiv(loop.axis, count)], above}) >> (word_bits - bits);
    if (is_const(levels->zero, 0)) return level;
    const Expr zero =
        without_guards(plan, axes_used(plan[loop.nest], {levels->zero}), levels->zero);
    const bool is_byte = ValueRange::of(Int8).contains(value_range(plan, zero));
    return level - cast(per_block(plan, loop, "_zeros", is_byte ? cast(zero, Int8) : zero), Int32);
  }
  return {};
}

}  // namespace

void repack(Plan& plan, const LoopId& loop) {
  const Nest& nest = plan[loop.nest];
  const std::string what = "cannot repack the constants of " + plan.name_of(loop);
  if (const std::string obstacle = obstacle_to_sharing_work(nest); !obstacle.empty())
    fail("{}: {}", what, obstacle);
  const auto [integers, floats] = factors_of(plan, nest);
  std::vector<Expr> weights;
  std::vector<Expr> others;
  const bool is_sum_of_floats = !integers.empty() && is_float(nest.operands.front().dtype()) &&
                                nest.loops[plan.position_of(loop)].role == Role::Reduce;
  const DType dtype = is_sum_of_floats ? nest.operands.front().dtype() : Float32;
  for (const Expr& integer : integers) {
    const bool suits =
        is_sum_of_floats && uses(integer, loop.axis) && reads_only_constants(plan, integer);
    const Expr unpacked = suits ? from_words(plan, loop, integer) : Expr();
    (unpacked.defined() ? weights : others)
        .push_back(cast(unpacked.defined() ? unpacked : integer, dtype));
  }
  if (weights.empty())
    fail("{}: it must sum floats that have a constant of at most 8 bits as a factor", what);
  for (const Expr& factor : floats) {
    if (!reads_only_constants(plan, factor)) {
      others.push_back(factor);
      continue;
    }
    const bool is_widened =
        factor->op == Op::Cast && size_of(factor->operands[0].dtype()) < size_of(dtype);
    weights.push_back(
        cast(per_block(plan, loop, "_scales", is_widened ? factor->operands[0] : factor), dtype));
  }
  others.push_back(multiplied(weights, dtype));
  set_operand(plan, loop.nest, simplify(multiplied(others, dtype)), std::vector(nest.values));
}

namespace {

const Definition<repack> repack_directive({
    .name = "repack",
    .parameters = {"loop"},
    .example = "repack Z.k",
    .summary = "Stores the narrow constants that vary along `loop` several to a word.",
});

}  // namespace
}  // namespace texc::schedule
