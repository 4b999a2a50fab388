#include "ir/facts.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <ranges>

#include "ir/integer_ops.h"
#include "ir/walk.h"

namespace texc::ir {
namespace {

/// Proofs that lowering needs take under 30 steps; a failing search must not take long.
constexpr int max_steps = 200;

/// Divides `sum >= 0` by the common factor of its coefficients.
void reduce(Linear& sum) {
  std::int64_t factor = 0;
  for (const Term& term : sum.terms) factor = std::gcd(factor, term.coefficient);
  if (factor <= 1) return;
  for (Term& term : sum.terms) term.coefficient /= factor;
  sum.constant = floor_div(sum.constant, factor);
}

bool product_fits(const Linear& a, const Linear& b) {
  return std::bit_width(a.magnitude()) + std::bit_width(b.magnitude()) <= 60;
}

bool is_positive_const(const Expr& e) { return is_const(e) && e->value > 0; }

/// Those of `facts` that bound `atom` from below or from above, the latest first.
auto stated_bounds(const std::vector<Linear>& facts, const Expr& atom, bool lower) {
  return std::views::reverse(facts) | std::views::filter([&atom, lower](const Linear& fact) {
           const Term& lead = fact.terms.back();
           return lead.atom.same_as(atom) && (lead.coefficient > 0) == lower;
         });
}

}  // namespace

void Facts::assume_nonnegative(Linear fact) {
  if (fact.is_constant()) return;
  reduce(fact);
  // A bound on a minimum or a quotient also bounds what it is made of.
  const auto [atom, coefficient] = fact.terms.back();
  const Linear rest = fact - Linear::atom(atom, coefficient);
  if (atom->is_index && atom->op == (coefficient > 0 ? Op::Min : Op::Max)) {
    for (const Expr& side : atom->operands)
      assume_nonnegative(rest + Linear::of(side) * coefficient);
  } else if (atom->is_index && atom->op == Op::FloorDiv && coefficient == 1 &&
             is_positive_const(atom->operands[1]) && product_fits(rest, atom->operands[1]->value)) {
    assume_nonnegative(rest * atom->operands[1]->value + Linear::of(atom->operands[0]));
  } else if (atom->op == Op::Mul && coefficient > 0 && rest.is_constant() && rest.constant < 0) {
    for (const Expr& factor : factors_of(atom)) {
      if (proves_nonnegative(Linear::of(factor))) assume_nonnegative(Linear::of(factor) - 1);
    }
  }
  nonnegative_.push_back(std::move(fact));
}

void Facts::assume(const Expr& condition) {
  for (const Expr& part : conjuncts(condition)) {
    if (std::optional<Linear> slack = slack_of(part)) {
      assume_nonnegative(std::move(*slack));
    } else if (part->op == Op::Eq && part->operands[0]->is_index && part->operands[1]->is_index) {
      assume(part->operands[0] <= part->operands[1] && part->operands[1] <= part->operands[0]);
    } else if (part->op == Op::Not) {
      const Expr& denied = part->operands[0];
      if (const std::optional<Linear> excess = slack_of(denied)) {
        assume_nonnegative(Linear(-1) - *excess);
      } else if (denied->op == Op::Or && denied->depth < 32) {
        assume(!denied->operands[0] && !denied->operands[1]);
      } else if (denied->op == Op::Not) {
        assume(denied->operands[0]);
      }
    } else if (part->op == Op::Ne && part->operands[0]->is_index && part->operands[1]->is_index) {
      // Such as i != 0, where i is known not to be negative.
      const Linear gap = Linear::of(part->operands[0]) - Linear::of(part->operands[1]);
      for (const Linear& side : {gap, Linear() - gap}) {
        if (proves_nonnegative(side)) assume_nonnegative(side - 1);
      }
    }
  }
}

void Facts::assume_range(const Expr& variable, const Expr& lo, const Expr& hi) {
  if (lo->is_index && hi->is_index) assume_nonnegative(Linear::of(hi) - Linear::of(lo) - 1);
  if (lo->is_index) assume_nonnegative(Linear::atom(variable) - Linear::of(lo));
  if (hi->is_index) assume_nonnegative(Linear::of(hi) - Linear::atom(variable) - 1);
}

std::optional<std::int64_t> Facts::value_of(const Expr& variable) const {
  std::optional<std::int64_t> lowest;
  std::optional<std::int64_t> highest;
  for (const Linear& fact : nonnegative_) {
    if (fact.terms.size() != 1 || !fact.terms[0].atom.same_as(variable)) continue;
    if (fact.terms[0].coefficient > 0) {
      lowest = std::max(lowest.value_or(-fact.constant), -fact.constant);
    } else {
      highest = std::min(highest.value_or(fact.constant), fact.constant);
    }
  }
  return lowest == highest ? lowest : std::nullopt;
}

/// Sums that are not negative by the nature of `atom`, and that bound it from below or from above.
std::vector<Linear> Facts::bounds(const Expr& atom, bool lower, int& steps) const {
  std::vector<Linear> found;
  if (!atom->is_index) return found;

  const Linear self = Linear::atom(atom);
  const auto operand = [&](std::size_t i) { return Linear::of(atom->operands[i]); };
  switch (atom->op) {
    case Op::Var:
      if (lower && is_size(atom)) found.push_back(self);
      break;
    case Op::Bounded: found.push_back(lower ? self : operand(1) - self - 1); break;
    case Op::Mod:
      if (atom->value == Mark::Natural || prove(operand(1) - 1, steps)) {
        found.push_back(lower ? self : operand(1) - self - 1);
      }
      if (!lower && atom->value == Mark::Natural) found.push_back(operand(0) - self);
      break;
    case Op::FloorDiv:
      if (is_positive_const(atom->operands[1])) {
        const Linear rest = operand(0) - self * operand(1);
        found.push_back(lower ? operand(1) - rest - 1 : rest);
      } else if (atom->value == Mark::Natural) {
        found.push_back(lower ? self : operand(0) - self);
      }
      break;
    case Op::Min:
    case Op::Max:
      if (lower != (atom->op == Op::Max)) break;
      for (const std::size_t i : {0, 1})
        found.push_back(lower ? self - operand(i) : operand(i) - self);
      break;
    case Op::Mul: {
      std::vector<Expr> factors = factors_of(atom);
      const Expr innermost = std::move(factors.back());
      factors.pop_back();
      const Linear scale = product_of(factors);
      if (!prove(scale, steps)) break;
      for (const Linear& fact : stated_bounds(nonnegative_, innermost, lower))
        found.push_back(fact * scale);
      for (const Linear& bound : bounds(innermost, lower, steps)) found.push_back(bound * scale);
      break;
    }
    default: break;
  }
  return found;
}

/// For a leading atom that has no single bound on the side that the goal needs.
bool Facts::prove_by_cases(const Linear& goal, int& steps) const {
  const auto& [atom, coefficient] = goal.terms.back();
  if (!atom->is_index) return false;
  const Linear rest = goal - Linear::atom(atom, coefficient);
  const auto holds_for = [&, scale = coefficient](const Expr& value) {
    const Linear form = Linear::of(value);
    return product_fits(form, scale) && prove(rest + form * scale, steps);
  };
  if (atom->op == (coefficient > 0 ? Op::Min : Op::Max)) {
    return holds_for(atom->operands[0]) && holds_for(atom->operands[1]);
  }
  if (atom->op == Op::Select) return holds_for(atom->operands[1]) && holds_for(atom->operands[2]);
  if (atom->op == Op::FloorDiv && atom->value == Mark::Natural && coefficient == -1 &&
      !is_const(atom->operands[1])) {
    // x // d <= r where x < d * (r + 1).
    const Linear divisor = Linear::of(atom->operands[1]);
    return product_fits(rest, divisor) &&
           prove(divisor * (rest + 1) - Linear::of(atom->operands[0]) - 1, steps);
  }
  return false;
}

bool Facts::prove(Linear goal, int& steps) const {
  if (goal.is_constant()) return goal.constant >= 0;
  if (++steps > max_steps) return false;
  reduce(goal);
  const Term& lead = goal.terms.back();
  const auto follows_from = [&](const Linear& bound) {
    // If weight * goal - scale * bound > -weight, the goal is an integer above -1.
    const std::int64_t weight = std::abs(bound.coefficient_of(lead.atom));
    const std::int64_t scale = std::abs(lead.coefficient);
    if (weight == 0 || !product_fits(goal, weight) || !product_fits(bound, scale)) return false;
    Linear rest(weight - 1);
    return prove(std::move(rest.add(goal, weight).add(bound, -scale)), steps);
  };
  const bool lower = lead.coefficient > 0;
  return std::ranges::any_of(stated_bounds(nonnegative_, lead.atom, lower), follows_from) ||
         std::ranges::any_of(bounds(lead.atom, lower, steps), follows_from) ||
         prove_by_cases(goal, steps);
}

bool Facts::proves_nonnegative(const Linear& goal) const {
  int steps = 0;
  return prove(goal, steps);
}

}  // namespace texc::ir
