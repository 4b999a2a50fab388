#include "schedule/import/normalisation.h"

#include <algorithm>
#include <optional>

#include "ir/math_function.h"
#include "ir/stage.h"
#include "ir/walk.h"

namespace texc::schedule {

using namespace ir;

namespace {

/// The reduction that `e` is, or that it reads.
std::optional<Reduction> reduction_behind(const Expr& e, ReducerKind kind) {
  Expr value = e;
  if (e->op == Op::Read) {
    const Stage& stage = *tensor_of(e).stage();
    if (stage.kind != StageKind::Compute || stage.values[e->value]->op != Op::Reduce)
      return std::nullopt;
    value = substitute(stage.values[e->value],
                       ir::bind({stage.axes.begin(), stage.axes.end()}, e->operands));
  }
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

}  // namespace

Expr mark_normalisation(const Expr& value, const std::vector<Axis>& axes) {
  const auto is_wide_float = [](const Expr& e) {
    return e.dtype() == Float32 || e.dtype() == Float64;
  };
  Expr marked = rewrite(value, [&](const Expr& e) {
    if (e->op != Op::Math || math_function(e) != MathFunction::Exp || !is_wide_float(e)) return e;
    const Expr& x = e->operands[0];
    if (x->op != Op::Sub || !is_peak_of(x->operands[1], x->operands[0])) return e;
    return with_operands(e, {make(Op::Opaque, x->type, {x}, nonpositive)});
  });
  // A sum is inexact already, so nothing can rely on an exact quotient.
  if (marked->op != Op::Div || !is_wide_float(marked) || axes.empty()) return marked;
  const Expr& dividend = marked->operands[0];
  const Expr& divisor = marked->operands[1];
  const bool suits = !dividend->reduces && uses(dividend, axes.back()) &&
                     !uses(divisor, axes.back()) && reduction_behind(divisor, ReducerKind::Sum);
  return suits ? make(Op::Div, marked->type, marked->operands, by_reciprocal) : marked;
}

}  // namespace texc::schedule
