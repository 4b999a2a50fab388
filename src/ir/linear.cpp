#include "ir/linear.h"

#include <algorithm>
#include <compare>
#include <tuple>

#include "ir/buffer.h"
#include "ir/integer_ops.h"
#include "ir/walk.h"

namespace texc::ir {
namespace {

/// A product of sums with more terms than this stays one atom.
constexpr std::size_t max_expansion = 32;
/// Most sums have no more terms than this, and so are allocated once.
constexpr std::size_t inline_terms = 4;

std::int64_t wrapping_product(std::int64_t a, std::int64_t b) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b));
}

std::int64_t wrapping_sum(std::int64_t a, std::int64_t b) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
}

/// An order that does not depend on addresses, so that every run generates the same code.
std::strong_ordering compare(const Expr& a, const Expr& b) {
  if (a.same_as(b)) return std::strong_ordering::equal;
  const auto key = [](const Expr& e) {
    return std::tuple(e->rank, e->depth, e->op, e->value, e->type.dtype, e->operands.size());
  };
  if (const auto order = key(a) <=> key(b); order != 0) return order;
  for (std::size_t i = 0; i < a->operands.size(); ++i) {
    if (const auto order = compare(a->operands[i], b->operands[i]); order != 0) return order;
  }
  if (a->op == Op::Load && buffer_of(a)->name != buffer_of(b)->name) {
    return buffer_of(a)->name <=> buffer_of(b)->name;
  }
  return std::compare_three_way()(a->payload.get(), b->payload.get());
}

bool precedes(const Expr& a, const Expr& b) { return compare(a, b) < 0; }

Expr scaled(const Expr& atom, std::int64_t coefficient) {
  return coefficient == 1 ? atom : make(Op::Mul, Int64, {atom, make_index(coefficient)});
}

Expr product_atom(std::vector<Expr> factors) {
  std::ranges::sort(factors, precedes);
  Expr product = factors.back();
  for (std::size_t i = factors.size() - 1; i-- > 0;) {
    product = make(Op::Mul, Int64, {product, factors[i]});
  }
  return product;
}

void add_term(std::vector<Term>& terms, const Expr& atom, std::int64_t coefficient) {
  terms.reserve(inline_terms);
  auto at = std::ranges::lower_bound(terms, atom, precedes, &Term::atom);
  if (at == terms.end() || !at->atom.same_as(atom)) at = terms.insert(at, {atom, 0});
  at->coefficient = wrapping_sum(at->coefficient, coefficient);
  if (at->coefficient == 0) terms.erase(at);
}

/// Adds `scale` times the form of `e` to `sum`.
void add_form(Linear& sum, const Expr& e, std::int64_t scale) {
  const std::vector<Expr>& in = e->operands;
  if (is_const(e)) {
    sum.add(e->value, scale);
  } else if (e->is_index && e->op == Op::Neg) {
    add_form(sum, in[0], wrapping_product(scale, -1));
  } else if (e->is_index && (e->op == Op::Add || e->op == Op::Sub)) {
    add_form(sum, in[0], scale);
    add_form(sum, in[1], e->op == Op::Add ? scale : wrapping_product(scale, -1));
  } else if (e->is_index && e->op == Op::Mul && is_const(in[1])) {
    add_form(sum, in[0], wrapping_product(scale, in[1]->value));
  } else if (e->is_index && e->op == Op::Mul) {
    sum.add(Linear::of(in[0]) * Linear::of(in[1]), scale);
  } else {
    add_term(sum.terms, e, scale);
  }
}

/// A division may be `Mark::Natural` only within the loop where it was simplified, if that loop
/// runs.
Expr without_natural_marks(const Expr& root) {
  return rewrite(root, [](const Expr& e) {
    return e->op == Op::FloorDiv || e->op == Op::Mod ? make(e->op, e->type, e->operands) : e;
  });
}

/// What is left of `atom` without the factors of `divisor`, if it has them all.
std::optional<Linear> cancel(const Expr& atom, const Expr& divisor) {
  std::vector<Expr> factors = factors_of(atom);
  for (const Expr& factor : factors_of(divisor)) {
    const int at = position(factors, factor);
    if (at < 0) return std::nullopt;
    factors.erase(factors.begin() + at);
  }
  return product_of(factors);
}

}  // namespace

Linear Linear::atom(const Expr& e, std::int64_t coefficient) {
  Linear result;
  if (coefficient != 0) result.terms.push_back({e, coefficient});
  return result;
}

Linear Linear::of(const Expr& e) {
  Linear sum;
  add_form(sum, e, 1);
  return sum;
}

Expr Linear::expr() const {
  Expr sum;
  for (const auto& [atom, coefficient] : terms) {
    if (coefficient < 0) continue;
    const Expr term = scaled(atom, coefficient);
    sum = sum.defined() ? make(Op::Add, Int64, {sum, term}) : term;
  }
  const bool constant_leads = !sum.defined() && (constant != 0 || terms.empty());
  if (constant_leads) sum = make_index(constant);
  for (const auto& [atom, coefficient] : terms) {
    if (coefficient > 0) continue;
    const Expr term = scaled(atom, wrapping_product(coefficient, -1));
    sum = sum.defined() ? make(Op::Sub, Int64, {sum, term}) : make(Op::Neg, Int64, {term});
  }
  if (constant_leads || constant == 0) return sum;
  return constant > 0 ? make(Op::Add, Int64, {sum, make_index(constant)})
                      : make(Op::Sub, Int64, {sum, make_index(wrapping_product(constant, -1))});
}

std::int64_t Linear::coefficient_of(const Expr& atom) const {
  for (const Term& term : terms) {
    if (term.atom.same_as(atom)) return term.coefficient;
  }
  return 0;
}

std::uint64_t Linear::magnitude() const {
  const auto size = [](std::int64_t v) {
    return v < 0 ? -static_cast<std::uint64_t>(v) : static_cast<std::uint64_t>(v);
  };
  std::uint64_t largest = size(constant);
  for (const Term& term : terms) largest = std::max(largest, size(term.coefficient));
  return largest;
}

Linear& Linear::add(const Linear& other, std::int64_t scale) {
  constant = wrapping_sum(constant, wrapping_product(other.constant, scale));
  for (const Term& term : other.terms)
    add_term(terms, term.atom, wrapping_product(term.coefficient, scale));
  return *this;
}

Linear operator+(Linear a, const Linear& b) { return std::move(a.add(b, 1)); }
Linear operator-(Linear a, const Linear& b) { return std::move(a.add(b, -1)); }

Linear operator*(const Linear& a, const Linear& b) {
  if (a.terms.size() * b.terms.size() > max_expansion) {
    return Linear::atom(make(Op::Mul, Int64, {a.expr(), b.expr()}));
  }
  Linear result;
  if (b.constant != 0) result.add(a, b.constant);
  for (const Term& y : b.terms) {
    if (a.constant != 0)
      add_term(result.terms, y.atom, wrapping_product(y.coefficient, a.constant));
    for (const Term& x : a.terms) {
      std::vector<Expr> factors = factors_of(x.atom);
      for (Expr& factor : factors_of(y.atom)) factors.push_back(std::move(factor));
      add_term(result.terms, product_atom(std::move(factors)),
               wrapping_product(x.coefficient, y.coefficient));
    }
  }
  return result;
}

Division divide(const Linear& sum, const Linear& divisor) {
  Division result{0, sum};
  if (divisor.is_constant()) {
    result.quotient = floor_div(sum.constant, divisor.constant);
    for (const Term& term : sum.terms) {
      if (term.coefficient % divisor.constant != 0) continue;
      result.quotient.terms.push_back({term.atom, term.coefficient / divisor.constant});
    }
  } else {
    const Term& lead = divisor.terms.back();
    for (const Term& term : sum.terms) {
      if (lead.coefficient < 0 || term.coefficient % lead.coefficient != 0) continue;
      if (const std::optional<Linear> rest = cancel(term.atom, lead.atom)) {
        result.quotient.add(*rest, term.coefficient / lead.coefficient);
      }
    }
  }
  result.remainder.add(result.quotient * divisor, -1);
  return result;
}

std::vector<Expr> factors_of(const Expr& atom) {
  if (atom->op != Op::Mul || !atom->is_index) return {atom};
  std::vector<Expr> factors = factors_of(atom->operands[1]);
  for (Expr& factor : factors_of(atom->operands[0])) factors.push_back(std::move(factor));
  return factors;
}

Linear product_of(const std::vector<Expr>& factors) {
  if (factors.size() == 1) return Linear::of(factors.front());
  return factors.empty() ? Linear(1) : Linear::atom(product_atom(factors));
}

std::optional<Linear> stride_of(const Expr& e, const Expr& variable) {
  Linear stride;
  for (const Term& term : Linear::of(e).terms) {
    if (!uses(term.atom, variable)) continue;
    const std::optional<Linear> rest = cancel(term.atom, variable);
    if (!rest || (!rest->is_constant() && uses(rest->expr(), variable))) return std::nullopt;
    stride.add(*rest, term.coefficient);
  }
  return stride;
}

std::optional<Linear> slack_of(const Expr& comparison) {
  if (comparison->op != Op::Lt && comparison->op != Op::Le) return std::nullopt;
  const Expr& low = comparison->operands[0];
  const Expr& high = comparison->operands[1];
  if (!low->is_index || !high->is_index) return std::nullopt;
  return Linear::of(high) - Linear::of(low) - (comparison->op == Op::Lt ? 1 : 0);
}

std::optional<Boundary> boundary_of(const Expr& comparison, const Expr& variable) {
  const std::optional<Linear> slack = slack_of(comparison);
  if (!slack || reads_data(comparison)) return std::nullopt;
  const std::optional<Linear> stride = stride_of(slack->expr(), variable);
  if (!stride || !stride->is_constant() || stride->constant == 0) return std::nullopt;
  const std::int64_t rate = stride->constant;
  const Linear at_zero = *slack - Linear::atom(variable, rate);
  const Linear scaled = rate < 0 ? at_zero - rate : Linear(rate - 1) - at_zero;
  // The step may become a bound of the loop, and so be evaluated outside it.
  return Boundary{floordiv(without_natural_marks(scaled.expr()), std::abs(rate)), rate < 0};
}

Expr as_comparison(const Linear& slack) {
  const bool strict = slack.constant < 0;
  Linear low = strict ? -(slack.constant + 1) : 0;
  for (const Term& term : slack.terms) {
    if (term.coefficient < 0) low.terms.push_back({term.atom, -term.coefficient});
  }
  return make(strict ? Op::Lt : Op::Le, Bool,
              {low.expr(), (slack + low + (strict ? 1 : 0)).expr()});
}

Expr without_quotient(const Expr& condition) {
  constexpr std::int64_t max_divisor = 1 << 16;  // So that no product overflows.
  const std::optional<Linear> slack = slack_of(condition);
  if (!slack || slack->terms.empty()) return condition;
  const auto& [quotient, sign] = slack->terms.back();
  if (quotient->op != Op::FloorDiv || !quotient->is_index || std::abs(sign) != 1) return condition;
  const Expr& divisor = quotient->operands[1];
  if (!is_const(divisor) || divisor->value < 1 || divisor->value > max_divisor) return condition;
  const Linear rest = *slack - Linear::atom(quotient, sign);
  return as_comparison(rest * divisor->value + Linear::of(quotient->operands[0]) * sign +
                       (sign < 0 ? divisor->value - 1 : 0));
}

}  // namespace texc::ir
