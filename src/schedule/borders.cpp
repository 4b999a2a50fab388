#include "schedule/borders.h"

#include <algorithm>

#include "ir/interval.h"
#include "ir/linear.h"
#include "ir/walk.h"

namespace texc::schedule {

using namespace ir;

namespace {

/// How far an index may run past a symbolic period, and still be mostly within it.
constexpr std::int64_t max_overhang = 64;

/// The dividend of a remainder, moved into the period that holds nearly all its values, if one
/// does.
Expr within_period(const Expr& remainder, const Nest& nest) {
  const Expr& dividend = remainder->operands[0];
  const Expr& period = remainder->operands[1];
  const std::vector<Axis> axes = nest.all_axes();
  Simplifier simplifier;
  const Interval range = interval_of(dividend, axes, simplifier);
  if (!range.bounded()) return {};
  const auto is_near = [&](const Expr& a, const Expr& b) {
    const Expr gap = simplifier(a - b);
    return is_const(gap) &&
           std::abs(gap->value) <= (is_const(period) ? period->value / 4 : max_overhang);
  };
  for (const int turns : {0, 1, -1}) {
    if (is_near(range.lowest, period * turns) && is_near(range.highest, period * (turns + 1)))
      return simplifier(dividend - period * turns);
  }
  return {};
}

}  // namespace

bool has_unit_stride(const Expr& e, const Expr& axis) {
  if (e->is_index) {
    const std::optional<Linear> stride = stride_of(e, axis);
    return stride && stride->is_constant() && stride->constant == 1;
  }
  if (e->op != Op::Add && e->op != Op::Sub) return false;
  const bool is_first = uses(e->operands[0], axis);
  return is_first != uses(e->operands[1], axis) && (is_first || e->op == Op::Add) &&
         has_unit_stride(e->operands[is_first ? 0 : 1], axis);
}

std::optional<Interior> interior_of(const Expr& load, const Nest& nest, const Expr& axis) {
  const auto is_plain = [](const Expr& index) { return index->is_index && !index->reads_memory; };
  if (load->needs_guard || !std::ranges::all_of(load->operands, is_plain)) return std::nullopt;

  std::vector<Expr> conditions;
  Rewriter inside([&](const Expr& e) {
    if (e->op != Op::Min && e->op != Op::Max && e->op != Op::Mod) return e;
    const bool first_varies = uses(e->operands[0], axis);
    const Expr& moving = e->operands[first_varies ? 0 : 1];
    const Expr& limit = e->operands[first_varies ? 1 : 0];
    if (!e->is_index || !uses(moving, axis) || uses(limit, axis) || !stride_of(moving, axis))
      return e;
    if (e->op != Op::Mod) {
      conditions.push_back(e->op == Op::Min ? moving <= limit : limit <= moving);
      return moving;
    }
    const Expr within = first_varies ? within_period(e, nest) : Expr();
    if (!within.defined()) return e;
    conditions.insert(conditions.end(), {0 <= within, within < limit});
    return Expr(within);
  });
  std::vector<Expr> indices = load->operands;
  for (Expr& index : indices) {
    index = inside(index);
    if (!stride_of(index, axis)) return std::nullopt;
  }
  if (conditions.empty()) return std::nullopt;
  return Interior{make_load(buffer_of(load), std::move(indices), Mark::Guarded),
                  conjunction(conditions)};
}

}  // namespace texc::schedule
