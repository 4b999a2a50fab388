// With a CPU's dot-product instruction, a sum of narrow integers takes several steps at once:
//
//     Z[i, j] = sum((A[i, k] - zero) * B[k, j], axis=k: 0..l)
//
// becomes, with four steps in each word,
//
//     Z_left[i, k] = word(A[i, 4 * k], ..., A[i, 4 * k + 3])        Z_right[k, j] likewise
//     Z_right_sums[j] = sum(B[k, j], axis=k: 0..l)
//     Z[i, j] = sum(vpdpbusd(Z_left[i, k], Z_right[k, j]), axis=k: 0..l / 4)
//               - zero * Z_right_sums[j]
//
// Integers wrap, so the two are equal whatever their values.
//
// For a GPU's tensor cores, the directive only marks the three innermost loops, and lowering does
// the rest (lower/gpu/use_tensor_cores.cpp).

#include <algorithm>

#include "base/diagnostics.h"
#include "ir/simplify.h"
#include "ir/walk.h"
#include "schedule/primitives/define.h"
#include "schedule/primitives/new_nests.h"
#include "schedule/primitives/primitives.h"
#include "schedule/quantised/dot_operands.h"
#include "schedule/quantised/word_table.h"
#include "schedule/safe_reads.h"

namespace texc::schedule {

using namespace ir;

namespace {

void use_tensor_cores(Plan& plan, const LoopId& loop) {
  const std::size_t first = plan.position_of(loop);
  if (plan[loop.nest].loops.size() != first + 3) {
    throw Error(fmt::format("cannot tensorize {}: it must have just two loops inside it",
                            plan.name_of(loop)),
                "the innermost loops must be rows, columns and steps of the sum");
  }
  std::size_t i = first;
  for (const LoopKind kind : {LoopKind::WarpRows, LoopKind::WarpColumns, LoopKind::Tensorized})
    set_kind(plain_loop(plan, plan.loop_at(loop.nest, i++), "tensorize"), kind);
}

/// Each byte of a word of nibbles has a step of the first half below one of the second.
WordTable::Form form_of(const DotOperands::Side& side, int parts) {
  const DType stored = side.bits == 16 ? Int16 : UInt8;
  return {side.bits == 4 ? 2 * parts : parts, [=](std::vector<Expr> steps) {
            for (std::size_t i = parts; i < steps.size(); ++i)
              steps[i - parts] = steps[i - parts] | (steps[i] << 4);
            steps.resize(parts);
            for (Expr& step : steps) step = cast(step, stored);
            return make_word(std::move(steps));
          }};
}

/// The term for one step of the loop, once that counts words.
Expr dot_of_words(Plan& plan, const LoopId& loop, const DotOperands& operands) {
  const int parts = operands.instruction->parts();
  const int pairs = operands.terms() / parts;
  Dot dot{operands.instruction, operands.run, make_const(Int32, 0),
          std::vector<Expr>(static_cast<std::size_t>(2 * pairs))};
  // One side must be zero past the end of the axis.
  bool may_slide = pairs == 1;
  for (const int i : {0, 1}) {
    const DotOperands::Side& side = operands.sides[i];
    WordTable::Form form = form_of(side, parts);
    form.may_slide = may_slide;
    form.group = operands.terms() / form.count;
    const WordTable table(plan, loop, plan[loop.nest].name + (i == 0 ? "_left" : "_right"),
                          side.levels.level, form);
    may_slide &= !table.slides();
    for (int pair = 0; pair < pairs; ++pair) {
      Expr& word = dot.words[2 * pair + i];
      word = table[side.bits == 4 ? loop.axis : loop.axis * pairs + pair];
      if (side.bits == 4) word = (pair == 0 ? word : word >> 4) & 0x0F0F0F0F;
    }
  }
  return dot.expr();
}

/// `factor` times the sum of `term` over the nest's reduce axes, which is a stage of its own.
Expr separate_sum(Plan& plan, NestId id, const std::string& suffix, const Expr& term,
                  const Expr& factor) {
  Nest sums;
  sums.axes = axes_used(plan[id], {term});
  std::erase_if(sums.axes,
                [&](const Axis& axis) { return position(plan[id].axis_variables(), axis) < 0; });
  sums.reduce_axes = plan[id].reduce_axes;
  const Expr total = restart_as_sum(sums, Int32);
  sums.operands = {with_safe_reads(plan, sums.all_axes(), term)};
  sums.values = {is_const(factor) ? factor * total : total};
  const Expr load = add_and_load(plan, id, plan[id].name + suffix, std::move(sums));
  return is_const(factor) ? load : without_guards(plan, plan[id].axes, factor) * load;
}

void use_dot_products(Plan& plan, const LoopId& loop, const DotInstruction& instruction) {
  const NestId id = loop.nest;
  Nest& nest = plan[id];
  const std::string what =
      fmt::format("cannot tensorize {} with {}", plan.name_of(loop), instruction.name);
  if (const std::string obstacle = obstacle_to_sharing_work(nest); !obstacle.empty())
    fail("{}: {}", what, obstacle);
  const auto [integers, floats] = factors_of(plan, nest);
  if (integers.size() != 2 || !is_integer(nest.operands.front().dtype()) ||
      nest.loops[plan.position_of(loop)].role != Role::Reduce)
    fail("{}: it must sum products of two narrow integers, from 0 and with no condition", what);
  const Expr accumulator = nest.accumulators.front();
  if (size_of(accumulator.dtype()) > size_of(Int32) &&
      !sum_fits_int32(plan, integers, terms_of(nest)))
    fail("{}: the sum may not fit in int32", what);
  const std::optional<std::vector<Expr>> ends = ends_of_distance(plan, nest, integers);
  const std::vector<Expr> steps = nest.reduce_variables();
  const std::optional<DotOperands> operands =
      dot_operands(plan, ends.value_or(integers), instruction,
                   [&](const Expr& e) { return !uses_any(e, steps); });
  if (!operands) fail("{}: the ranges of its factors are too wide for that to be exact", what);

  const Expr term = dot_of_words(plan, loop, *operands);
  Expr total = restart_as_sum(nest, Int32);
  // With a = left - z and b = right - y, a * b is left * right - z * right - y * a.
  const auto& [left, right] = operands->sides;
  if (!is_const(left.levels.zero, 0))
    total = total - separate_sum(plan, id, "_right_sums", right.levels.level, left.levels.zero);
  if (!is_const(right.levels.zero, 0))
    total = total - separate_sum(plan, id, "_left_sums", left.factor, right.levels.zero);
  if (ends) {
    total = total * -2;
    for (const Expr& end : *ends)
      total = total + separate_sum(plan, id, "_squares", end * end, make_const(Int32, 1));
  }

  for (Axis& axis : nest.reduce_axes) {
    const int terms = operands->terms();
    if (axis.same_as(loop.axis))
      axis = Axis(axis, axis.lo(), simplify(floordiv(axis.hi() + (terms - 1), terms)));
  }
  Substituter of_total(Substitution{{accumulator, cast(total, accumulator.dtype())}});
  set_operand(plan, id, term, of_total(nest.values));
}

}  // namespace

void tensorize(Plan& plan, const LoopId& loop, Instruction instruction) {
  instruction == nullptr ? use_tensor_cores(plan, loop)
                         : use_dot_products(plan, loop, *instruction);
}

namespace {

const Definition<tensorize> tensorize_directive({
    .name = "tensorize",
    .parameters = {"loop", "instruction?"},
    .example = "tensorize C.k [vpdpbusd]",
    .summary = "Sums along `loop` with a CPU's dot-product instruction, or else on tensor cores.",
});

}  // namespace
}  // namespace texc::schedule
