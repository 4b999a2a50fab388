#include "schedule/import/normalisation.h"

#include <algorithm>
#include <optional>

#include "base/half.h"
#include "ir/math_function.h"
#include "ir/stage.h"
#include "ir/walk.h"
#include "schedule/axis_ranges.h"
#include "texc/maths.h"

namespace texc::schedule {

using namespace ir;

namespace {

/// `e`, or the definition of the element that it reads.
Expr definition_of(const Expr& e) {
  if (e->op != Op::Read) return e;
  const Stage& stage = *tensor_of(e).stage();
  if (stage.kind != StageKind::Compute) return e;
  return substitute(stage.values[e->value],
                    ir::bind({stage.axes.begin(), stage.axes.end()}, e->operands));
}

/// The reduction that `e` is, or that it reads.
std::optional<Reduction> reduction_behind(const Expr& e, ReducerKind kind) {
  const Expr value = definition_of(e);
  if (value->op != Op::Reduce || value->payload_as<Combiner>().kind != kind) return std::nullopt;
  return Reduction::of(value);
}

/// Whether `peak` is the maximum over whole dimensions of a tensor, and `element` is within those.
bool is_peak_of(const Expr& peak, const Expr& element) {
  const std::optional<Reduction> greatest = reduction_behind(peak, ReducerKind::Max);
  if (!greatest || !is_const(greatest->where, 1)) return false;
  const Expr& source = greatest->sources.front();
  if (element->op != Op::Read || source->op != Op::Read ||
      !tensor_of(element).same_as(tensor_of(source)))
    return false;

  std::vector<Expr> indices = source->operands;
  for (const Axis& axis : greatest->axes) {
    const int d = position(indices, axis);
    // The same axis may run through a reader's own reduction, and would then be confused with this.
    const bool is_captured =
        peak->op == Op::Read &&
        std::ranges::any_of(peak->operands, [&](const Expr& e) { return uses(e, axis); });
    if (d < 0 || is_captured || !is_const(axis.lo(), 0) ||
        !axis.hi().same_as(tensor_of(source).shape()[d]))
      return false;
    indices[d] = make_index(0);
    if (std::ranges::any_of(indices, [&](const Expr& e) { return uses(e, axis); })) return false;
  }
  for (std::size_t d = 0; d < indices.size(); ++d) {
    if (indices[d].same_as(source->operands[d]) && !indices[d].same_as(element->operands[d]))
      return false;
  }
  return true;
}

/// Whether `e` is `exp(x - max(x))` in a wide float type.
bool is_shifted_exp(const Expr& e) {
  if (e->op != Op::Math || math_function(e) != MathFunction::Exp || is_half(e.dtype()))
    return false;
  const Expr& x = e->operands[0];
  return x->op == Op::Sub && is_peak_of(x->operands[1], x->operands[0]);
}

/// Whether `total` sums the shifted exponentials of the whole row that `term` is one of. The peak's
/// own is then among them, and is 1.
bool is_total_of(const Expr& total, const Expr& term) {
  const std::optional<Reduction> all = reduction_behind(total, ReducerKind::Sum);
  if (!all || !is_const(all->where, 1) || !is_shifted_exp(term)) return false;
  const Expr& peak = term->operands[0]->operands[1];
  const Reduction greatest = reduction_behind(peak, ReducerKind::Max).value();
  const auto is_captured = [&](const Axis& axis) {
    return position(free_variables(total), axis) >= 0;
  };
  if (!std::ranges::equal(all->axes, greatest.axes, have_same_range) ||
      std::ranges::any_of(all->axes, is_captured))
    return false;
  const Expr element = substitute(
      greatest.sources.front(),
      ir::bind({greatest.axes.begin(), greatest.axes.end()}, {all->axes.begin(), all->axes.end()}));
  return definition_of(all->sources.front()).same_as(exp(element - peak));
}

}  // namespace

Expr mark_normalisation(const Expr& value, const std::vector<Axis>& axes) {
  const Expr shares = rewrite(value, [&](const Expr& e) {
    const bool suits = e->op == Op::Div && !axes.empty() && !uses(e->operands[1], axes.back()) &&
                       is_total_of(e->operands[1], definition_of(e->operands[0]));
    return suits ? make(Op::Div, e->type, e->operands, Mark::ShareOfTotal) : e;
  });
  return rewrite(shares, [](const Expr& e) {
    if (!is_shifted_exp(e)) return e;
    return with_operands(e, {make(Op::Opaque, e->type, e->operands, Mark::Nonpositive)});
  });
}

}  // namespace texc::schedule
