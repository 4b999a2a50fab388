#include "ir/gradient/chain_rule.h"

#include <algorithm>
#include <cmath>

#include "base/diagnostics.h"
#include "ir/gradient/function_slopes.h"
#include "ir/math_function.h"
#include "ir/stage.h"
#include "ir/ties.h"
#include "texc/maths.h"

namespace texc::ir {
namespace {

bool is_leaf(const Expr& e) { return e->op == Op::Read || e->op == Op::Reduce || e->op == Op::Var; }

Expr wide(const Expr& x) { return cast(x, accumulator_type(x.dtype())); }

bool is_one(const Expr& e) { return is_const(e) && e->float_value() == 1; }

/// Whether zero times or over `factor` is zero. A formula of sizes is taken to be finite.
bool is_regular(const Expr& factor) {
  if (is_const(factor)) return std::isfinite(factor->float_value()) && factor->float_value() != 0;
  return !factor->reads_memory && free_variables(factor).empty();
}

/// `product` is the adjoint times or over `factor`.
Expr without_false_nan(const Adjoint& adjoint, const Expr& factor, const Expr& product) {
  if (!adjoint.masked || is_regular(factor)) return product;
  // A reduction is computed anew under each guard, unless it comes before them.
  return select(isnan(product) && adjoint.value == 0, 0, product);
}

Expr through_extreme(const Expr& e, std::size_t i, const Expr& d, const KnownValue& known) {
  if (tie_of(e) != Tie::Shared) {
    // These need only the result, so that nothing else of a ReLU has to be kept.
    const Expr result = known(e);
    const Expr bound = known(e->operands[1]);
    if (i == 1) return select(result == bound, d, 0);
    if (tie_of(e) == Tie::Rectified) return select(result == bound, 0, d);
    return select(e->op == Op::Max ? result > bound : result < bound, d, 0);
  }
  Expr own = known(e->operands[i]);
  Expr other = known(e->operands[1 - i]);
  if (e->op == Op::Min) std::swap(own, other);
  return select(own < other, 0, select(own == other, 0.5 * d, d));
}

/// What `e` passes on to operand `i`.
Adjoint through(const Expr& e, std::size_t i, Adjoint adjoint, const KnownValue& known) {
  const auto operand = [&](std::size_t which) { return wide(known(e->operands[which])); };
  const auto evaluated = [&] {
    return Evaluated{operand(0), operand(e->operands.size() - 1), wide(known(e))};
  };
  Expr& d = adjoint.value;
  switch (e->op) {
    case Op::Add: break;
    case Op::Sub: d = i == 0 ? d : -d; break;
    case Op::Neg: d = -d; break;
    case Op::Cast:
      d = cast(is_complex(e->operands[0].dtype()) ? d : real(d),
               accumulator_type(e->operands[0].dtype()));
      break;
    case Op::Abs: d = scaled(adjoint, sign(operand(0))); break;
    case Op::Mul: d = scaled(adjoint, conj(operand(1 - i))); break;
    case Op::Div:
      if (!is_complex(e.dtype())) return adjoint.with(through_division(e, i, adjoint, evaluated()));
      d = divided(i == 0 ? adjoint : adjoint.with(-scaled(adjoint, conj(known(e)))),
                  conj(operand(1)));
      break;
    case Op::Complex: d = i == 0 ? real(d) : imag(d); break;
    case Op::Real: d = complex(d, 0); break;
    case Op::Imag: d = complex(0, d); break;
    case Op::Math: d = through_function(math_function(e), i, adjoint, evaluated()); break;
    case Op::Min:
    case Op::Max: return {through_extreme(e, i, d, known), adjoint.guard, true};
    case Op::Select:
      adjoint.guard = both(adjoint.guard, chooses(e, i, known(e->operands[0])));
      break;
    default: bug("an operation has no derivative");
  }
  return adjoint;
}

Adjoint sum_of(const Adjoint& a, const Adjoint& b) {
  const bool masked = a.masked || b.masked;
  if (a.guard.same_as(b.guard)) return {a.value + b.value, a.guard, masked};
  return {a.everywhere() + b.everywhere(), either(a.guard, b.guard), masked};
}

bool opposite(const Expr& a, const Expr& b) {
  return (a->op == Op::Not && a->operands[0].same_as(b)) ||
         (b->op == Op::Not && b->operands[0].same_as(a));
}

}  // namespace

Expr Adjoint::everywhere() const { return is_const(guard, 1) ? value : select(guard, value, 0); }

bool Activity::operator()(const Expr& e) {
  if (!is_float(e.dtype()) && !is_complex(e.dtype())) return false;
  if (const auto known = done_.find(e); known != done_.end()) return known->second;
  bool active = false;
  if (e->op == Op::Read || e->op == Op::Var) {
    active = is_source_(e);
  } else if (e->op != Op::StopGradient && e->op != Op::Bitcast &&
             (e->op != Op::Math || !is_rounding(math_function(e)))) {
    active = std::ranges::any_of(e->operands, std::ref(*this));
  }
  return done_[e] = active;
}

Expr scaled(const Adjoint& adjoint, const Expr& factor) {
  if (is_one(factor)) return adjoint.value;
  if (is_one(adjoint.value)) return factor;
  return without_false_nan(adjoint, factor, adjoint.value * factor);
}

Expr divided(const Adjoint& adjoint, const Expr& divisor) {
  return without_false_nan(adjoint, divisor, adjoint.value / divisor);
}

Expr both(const Expr& a, const Expr& b) {
  if (is_const(a, 1)) return b;
  return is_const(b, 1) || a.same_as(b) ? a : a && b;
}

Expr either(const Expr& a, const Expr& b) {
  if (is_const(a, 1) || is_const(b, 1) || opposite(a, b)) return true;
  if (a.same_as(b)) return a;
  if (a->op == Op::And && a->operands[0].same_as(b)) return b;
  if (b->op == Op::And && b->operands[0].same_as(a)) return a;
  if (a->op == Op::And && b->op == Op::And && a->operands[0].same_as(b->operands[0])) {
    return both(a->operands[0], either(a->operands[1], b->operands[1]));
  }
  return a || b;
}

Expr chooses(const Expr& e, std::size_t i, const Expr& first) {
  if (i == 0 || !is_choice(e)) return true;
  return e->op == Op::Or || i == 2 ? !first : first;
}

std::vector<Expr> top_down(const Expr& root, const std::function<bool(const Expr&)>& enters) {
  std::vector<Expr> order;
  ExprSet seen;
  const std::function<void(const Expr&)> walk = [&](const Expr& e) {
    if (!enters(e) || !seen.insert(e).second) return;
    if (!is_leaf(e)) std::ranges::for_each(e->operands, std::cref(walk));
    order.push_back(e);
  };
  walk(root);
  std::ranges::reverse(order);
  return order;
}

void expect_real_or_sum(const Combiner& combiner) {
  if (combiner.kind == ReducerKind::Sum ||
      std::ranges::none_of(combiner.results, is_complex, &Expr::dtype))
    return;
  throw Error(fmt::format("its reducer {} works on complex numbers", combiner.name),
              "write it as a recurrence");
}

bool is_product_of_reads(const Expr& e) {
  const std::vector<Expr> parts = top_down(e, [](const Expr&) { return true; });
  return std::ranges::all_of(parts, [](const Expr& part) {
    return part->op == Op::Read || part->op == Op::Mul || part->op == Op::Cast || is_const(part);
  });
}

std::vector<std::pair<Expr, Adjoint>> backpropagate(const Expr& root, const Adjoint& adjoint,
                                                    Activity& active, const KnownValue& known) {
  const std::vector<Expr> order = top_down(root, std::ref(active));
  ExprMap<Adjoint> adjoints{{root, adjoint}};
  std::vector<std::pair<Expr, Adjoint>> leaves;
  for (const Expr& e : order) {
    const Adjoint own = adjoints.at(e);
    if (is_leaf(e)) {
      leaves.emplace_back(e, own);
      continue;
    }
    for (std::size_t i = 0; i < e->operands.size(); ++i) {
      if (!active(e->operands[i])) continue;
      const Adjoint part = through(e, i, own, known);
      const auto [entry, is_first] = adjoints.try_emplace(e->operands[i], part);
      if (!is_first) entry->second = sum_of(entry->second, part);
    }
  }
  return leaves;
}

Expr partial_derivative(const Expr& e, const Expr& variable) {
  Activity active([&](const Expr& leaf) { return leaf.same_as(variable); });
  const auto leaves = backpropagate(e, {constant(1, e.dtype())}, active, std::identity());
  return leaves.empty() ? constant(0, e.dtype()) : leaves.front().second.everywhere();
}

}  // namespace texc::ir
