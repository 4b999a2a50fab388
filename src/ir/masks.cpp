#include "ir/masks.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "ir/mask_conditions.h"
#include "ir/math_function.h"
#include "ir/typing.h"
#include "ir/walk.h"

namespace texc::ir {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
// These keep the analysis linear in the size of the program.
constexpr std::size_t most_masks = 16;
constexpr int deepest_formula = 24;

std::optional<double> constant_in(const Expr& e) {
  if (is_const(e)) return number_in(e);
  const auto is_zero = [](const Expr& part) { return is_const(part) && constant_in(part) == 0.0; };
  if ((e->op == Op::Complex || e->op == Op::Cast) && std::ranges::all_of(e->operands, is_zero))
    return 0.0;
  return std::nullopt;
}

std::optional<double> identity_of(const Combiner& combiner) {
  if (combiner.kind == ReducerKind::Sum) return 0.0;
  if (combiner.kind == ReducerKind::Max) return -infinity;
  if (combiner.kind == ReducerKind::Min) return infinity;
  return std::nullopt;
}

/// What `e` is where its operand number `i` is 0 or an infinity, whatever finite numbers the other
/// operands are. Nothing unless that is 0 or an infinity again.
std::optional<double> result_with(const Expr& e, std::size_t i, double x) {
  const auto when = [](bool holds, double result) {
    return holds ? std::optional(result) : std::nullopt;
  };
  const double factor = constant_in(e->operands[e->operands.size() - 1 - i]).value_or(0);
  const bool scales = factor != 0 && std::isfinite(factor);
  switch (e->op) {
    case Op::Neg: return -x;
    case Op::Abs: return std::abs(x);
    case Op::StopGradient:
    case Op::Opaque: return x;
    case Op::Cast: return when(x == 0 || is_float(e.dtype()), x);
    case Op::Real:
    case Op::Imag: return when(x == 0, x);
    case Op::Add: return when(x != 0, x);
    case Op::Sub: return when(x != 0, i == 0 ? x : -x);
    case Op::Mul: return when(x == 0 || scales, x == 0 ? 0 : x * factor);
    case Op::Div: return when(i == 0 && (x == 0 || scales), x == 0 ? 0 : x * factor);
    case Op::Math: {
      const MathFunction f = math_function(e);
      return when((f == MathFunction::Exp || f == MathFunction::Exp2) && x == -infinity, 0);
    }
    default: return std::nullopt;
  }
}

/// Whether `condition` only keeps a window within the tensor that `chosen` reads.
bool is_padding(const Expr& condition, const Expr& chosen) {
  if (chosen->depth > deepest_formula && chosen->op != Op::Read) return false;
  const std::vector<Expr> axes = free_variables(condition);
  const auto slides = [&](const Expr& index) {
    return std::ranges::all_of(axes, [&](const Expr& axis) { return uses(index, axis); });
  };
  ExprSet padded;
  const auto is_padded = [&](const Expr& e) { return padded.contains(e); };
  const auto is_padded_or_zero_point = [&](const Expr& e) {
    return is_padded(e) || (is_integer(e.dtype()) && !uses_any(e, axes));
  };
  // The answer must be the same for complex arithmetic as for the real arithmetic that it becomes.
  const auto follows = [&](const Expr& e) {
    switch (e->op) {
      case Op::Read: return std::ranges::any_of(e->operands, slides);
      case Op::Add:
      case Op::Sub:
        return std::ranges::any_of(e->operands, is_padded) &&
               std::ranges::all_of(e->operands, is_padded_or_zero_point);
      case Op::Mul:
      case Op::Neg:
      case Op::Cast:
      case Op::Complex:
      case Op::Real:
      case Op::Imag: return std::ranges::any_of(e->operands, is_padded);
      default: return false;
    }
  };
  visit({chosen}, [&](const Expr& e) {
    if (follows(e)) padded.insert(e);
  });
  return is_padded(chosen);
}

Substitution indices_by_axis(const Expr& read) {
  const std::vector<Axis>& axes = read->payload_as<Stage>().axes;
  return ir::bind({axes.begin(), axes.end()}, read->operands);
}

}  // namespace

Masks::Masks(const Graph& graph) {
  for (const StagePtr& stage : graph.stages) {
    for (int i = 0; stage->kind == StageKind::Compute && i < std::ssize(stage->values); ++i) {
      const Expr& value = stage->values[i];
      if (const Masking& masking = masking_of(value); !masking.empty())
        of_tensors_[{stage.get(), i}] = masking;
      if (value.dtype() != Bool && value.dtype() != Int64) continue;
      const Expr formula = with_formulas(value);
      if (!formula->reads_memory && !formula->reduces && formula->depth <= deepest_formula)
        formulas_[{stage.get(), i}] = formula;
    }
  }
}

Expr Masks::operator()(const Expr& e) {
  if (!e->reduces) return e;
  return rewrite(e, [&](const Expr& part) {
    if (part->op != Op::Reduce) return part;
    Reduction reduction = Reduction::of(part);
    std::vector<Expr> conditions = simple_conditions(with_formulas(reduction.where));
    const std::vector<Expr> masks = masks_of(reduction);
    if (masks.empty() && std::ranges::none_of(conditions, is_mask)) return part;
    for (const Expr& mask : masks) {
      if (position(conditions, mask) < 0) conditions.push_back(mask);
    }
    reduction.where = conjunction(conditions);
    return reduction.result(part->value);
  });
}

std::vector<Expr> Masks::masks_of(const Reduction& reduction) {
  std::vector<Expr> masks;
  for (const auto& [unless, value] : masking_of(reduction.sources.front())) {
    if (value == identity_of(*reduction.combiner) && free_variables(unless).size() > 1 &&
        uses_any(unless, {reduction.axes.begin(), reduction.axes.end()}))
      masks.push_back(unless);
  }
  return masks;
}

const Masks::Masking& Masks::masking_of(const Expr& e) {
  if (const auto known = of_expressions_.find(e); known != of_expressions_.end())
    return known->second;
  Masking distinct;
  for (const Masked& masked : derive(e)) {
    if (distinct.size() < most_masks && std::ranges::count(distinct, masked) == 0)
      distinct.push_back(masked);
  }
  return of_expressions_[e] = std::move(distinct);
}

Masks::Masking Masks::derive(const Expr& e) {
  const std::vector<Expr>& in = e->operands;
  if (e->op == Op::Read) return of_read(e);
  if (e->op == Op::Select) return of_select(e);
  if (e->op == Op::Reduce) return of_reduction(Reduction::of(e));
  if (e->op == Op::Cast && in[0].dtype() == Bool) return outside(in[0], e, 0);

  Masking masking;
  const bool joins = e->op == Op::Add || e->op == Op::Sub || e->op == Op::Complex;
  for (std::size_t i = 0; i < in.size() && e.dtype() != Bool; ++i) {
    for (const Masked& masked : masking_of(in[i])) {
      if (const std::optional<double> result = result_with(e, i, masked.value))
        masking.push_back({masked.unless, *result});
      if (joins && masked.value == 0 && std::ranges::count(masking_of(in[1 - i]), masked) > 0)
        masking.push_back(masked);
    }
  }
  return masking;
}

Masks::Masking Masks::of_select(const Expr& e) {
  const std::vector<Expr>& in = e->operands;
  Masking masking;
  for (const std::size_t side : {1, 2}) {
    const Expr& other = in[3 - side];
    const std::optional<double> fallback = constant_in(other);
    if (fallback && (*fallback == 0 || std::isinf(*fallback)))
      std::ranges::move(outside(side == 1 ? in[0] : !in[0], in[side], *fallback),
                        std::back_inserter(masking));
    for (const Masked& masked : masking_of(in[side])) {
      if (fallback == masked.value || std::ranges::count(masking_of(other), masked) > 0)
        masking.push_back(masked);
    }
  }
  return masking;
}

Masks::Masking Masks::of_read(const Expr& read) const {
  const auto known = of_tensors_.find(key_of(tensor_of(read)));
  if (known == of_tensors_.end()) return {};
  Substituter here(indices_by_axis(read));
  Masking masking;
  for (const auto& [unless, value] : known->second) {
    const Expr condition = here(unless);
    if (condition->depth <= deepest_formula && (is_mask(condition) || is_phase(condition)))
      masking.push_back({condition, value});
  }
  return masking;
}

/// A reduction is its identity where all of its terms are hidden.
Masks::Masking Masks::of_reduction(const Reduction& reduction) {
  const std::optional<double> identity = identity_of(*reduction.combiner);
  if (!identity || (*identity != 0 && !is_float(reduction.sources.front().dtype()))) return {};
  Masking masking = outside(reduction.where, reduction.where, *identity);
  std::ranges::copy(masking_of(reduction.sources.front()), std::back_inserter(masking));
  std::erase_if(masking, [&](const Masked& masked) {
    return masked.value != *identity ||
           uses_any(masked.unless, {reduction.axes.begin(), reduction.axes.end()});
  });
  return masking;
}

Masks::Masking Masks::outside(const Expr& condition, const Expr& chosen, double value) const {
  Masking masking;
  for (const Expr& part : simple_conditions(with_formulas(condition))) {
    if (is_phase(part) || (is_mask(part) && !is_padding(part, chosen)))
      masking.push_back({part, value});
  }
  return masking;
}

Expr Masks::with_formulas(const Expr& e) const {
  if (formulas_.empty() || !e->reads_memory) return e;
  return rewrite(e, [&](const Expr& part) {
    if (part->op != Op::Read) return part;
    const auto known = formulas_.find(key_of(tensor_of(part)));
    return known == formulas_.end() ? part : substitute(known->second, indices_by_axis(part));
  });
}

}  // namespace texc::ir
