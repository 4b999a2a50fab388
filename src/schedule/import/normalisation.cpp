#include "schedule/import/normalisation.h"

#include <algorithm>
#include <optional>

#include "ir/math_function.h"
#include "ir/stage.h"
#include "ir/walk.h"

namespace texc::schedule {

using namespace ir;

namespace {

/// The maximum that `e` is, or that it reads.
std::optional<Reduction> maximum_behind(const Expr& e) {
  Expr value = e;
  if (e->op == Op::Read) {
    const Stage& stage = *tensor_of(e).stage();
    if (stage.kind != StageKind::Compute || stage.values[e->value]->op != Op::Reduce)
      return std::nullopt;
    value = substitute(stage.values[e->value],
                       ir::bind({stage.axes.begin(), stage.axes.end()}, e->operands));
  }
  if (value->op != Op::Reduce || value->payload_as<Combiner>().kind != ReducerKind::Max)
    return std::nullopt;
  return Reduction::of(value);
}

/// Whether `peak` is the maximum over whole dimensions of a tensor, and `element` is within those.
bool is_peak_of(const Expr& peak, const Expr& element) {
  const std::optional<Reduction> greatest = maximum_behind(peak);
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

Expr mark_normalisation(const Expr& value) {
  return rewrite(value, [&](const Expr& e) {
    const bool is_wide_float = e.dtype() == Float32 || e.dtype() == Float64;
    if (e->op != Op::Math || math_function(e) != MathFunction::Exp || !is_wide_float) return e;
    const Expr& x = e->operands[0];
    if (x->op != Op::Sub || !is_peak_of(x->operands[1], x->operands[0])) return e;
    return with_operands(e, {make(Op::Opaque, x->type, {x}, nonpositive)});
  });
}

}  // namespace texc::schedule
