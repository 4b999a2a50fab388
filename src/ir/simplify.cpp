#include "ir/simplify.h"

#include <algorithm>
#include <numeric>

#include "base/diagnostics.h"
#include "base/entry_point.h"
#include "ir/limits.h"
#include "ir/simplify_rules.h"
#include "ir/typing.h"
#include "ir/walk.h"

namespace texc::ir {
namespace {

/// Below this depth a sum is read in one go; above it, each level is remembered, as it may be
/// shared.
constexpr int shallow = 10;

bool is_sum(const Expr& e) {
  return e->is_index &&
         (e->op == Op::Add || e->op == Op::Sub || e->op == Op::Mul || e->op == Op::Neg);
}

bool has_positive_divisor(const Expr& e, Op op) {
  return e->op == op && e->is_index &&
         (e->value == Mark::Natural || (is_const(e->operands[1]) && e->operands[1]->value > 0));
}

/// For `(c + x // a) % b`, the quotient as a single division: `(c * a + x) // (a * b)`.
Expr merged_quotient(const Expr& remainder) {
  constexpr std::uint64_t greatest_factor = 1U << 31;  // So that no product wraps.
  const Linear dividend = Linear::of(remainder->operands[0]);
  const auto inner = std::ranges::find_if(dividend.terms, [](const Term& term) {
    return term.coefficient == 1 && has_positive_divisor(term.atom, Op::FloorDiv);
  });
  if (inner == dividend.terms.end()) return {};
  const Linear a = Linear::of(inner->atom->operands[1]);
  const Linear b = Linear::of(remainder->operands[1]);
  const Linear c = dividend - Linear::atom(inner->atom);
  if (std::max({a.magnitude(), b.magnitude(), c.magnitude()}) > greatest_factor) return {};
  const Linear whole = c * a + Linear::of(inner->atom->operands[0]);
  return make(Op::FloorDiv, Int64, {whole.expr(), (a * b).expr()}, remainder->value);
}

}  // namespace

Simplifier::Scope::Scope(Simplifier& simplifier)
    : simplifier_(simplifier), facts_before_(simplifier.facts_.count()) {}

Simplifier::Scope::Scope(Simplifier& simplifier, const Expr& condition) : Scope(simplifier) {
  assume(condition);
}

Simplifier::Scope::Scope(Simplifier& simplifier, const Expr& variable, const Expr& lo,
                         const Expr& hi)
    : Scope(simplifier) {
  assume_range(variable, lo, hi);
}

Simplifier::Scope::~Scope() {
  simplifier_.facts_.forget(facts_before_);
  simplifier_.done_.clear();
}

void Simplifier::Scope::assume(const Expr& condition) {
  simplifier_.facts_.assume(condition);
  simplifier_.done_.clear();
}

void Simplifier::Scope::assume_range(const Expr& variable, const Expr& lo, const Expr& hi) {
  simplifier_.facts_.assume_range(variable, lo, hi);
  simplifier_.done_.clear();
}

Linear Simplifier::linear(const Expr& e) {
  const auto operand = [&](std::size_t i) {
    const Expr& x = e->operands[i];
    // A chain that adds one variable at a time has nothing to share.
    const bool is_chain = i == 0 && e->op != Op::Mul && e->operands.back()->op == Op::Var;
    return is_sum(x) && (x->depth <= shallow || is_chain) ? linear(x) : Linear::of((*this)(x));
  };
  switch (e->op) {
    case Op::Neg: return Linear() - operand(0);
    case Op::Add: return operand(0) + operand(1);
    case Op::Sub: return operand(0) - operand(1);
    default: return operand(0) * operand(1);
  }
}

/// Rewrites `x // d * d + x % d` as `x`: what a flat offset makes of a fused loop or a reshape.
Linear Simplifier::rejoin_divisions(Linear sum) {
  for (const Term& term : sum.terms) {
    if (term.atom->op != Op::Mod && term.atom->op != Op::Mul) continue;
    std::vector<Expr> factors = factors_of(term.atom);
    const auto mod = std::ranges::find_if(
        factors, [](const Expr& e) { return has_positive_divisor(e, Op::Mod); });
    if (mod == factors.end()) continue;
    const Expr remainder = std::move(*mod);
    factors.erase(mod);
    const Linear scale = product_of(factors) * term.coefficient;
    const auto multiple = [&](const Expr& quotient) {
      return Linear::of(quotient) * Linear::of(remainder->operands[1]) * scale;
    };
    const auto is_present = [&](const Linear& whole) {
      return !whole.is_constant() && std::ranges::all_of(whole.terms, [&](const Term& part) {
        return sum.coefficient_of(part.atom) == part.coefficient;
      });
    };
    Linear whole = multiple(make(Op::FloorDiv, Int64, remainder->operands, remainder->value));
    if (!is_present(whole)) {
      const Expr merged = merged_quotient(remainder);
      if (!merged.defined()) continue;
      whole = multiple((*this)(merged));
      if (!is_present(whole)) continue;
    }
    return rejoin_divisions(sum - whole - Linear::atom(term.atom, term.coefficient) +
                            Linear::of(remainder->operands[0]) * scale);
  }
  return sum;
}

Expr Simplifier::division(const Expr& e) {
  const Linear dividend = Linear::of(e->operands[0]);
  const Linear divisor = Linear::of(e->operands[1]);
  if (is_const(e->operands[1], 0)) return make_index(0);
  if (e->value != Mark::Natural && !below(0, divisor)) return e;

  const bool wants_quotient = e->op == Op::FloorDiv;
  auto [quotient, rest] = divide(dividend, divisor);
  const bool rest_is_natural = below(-1, rest);
  if (rest_is_natural && below(rest, divisor)) return (wants_quotient ? quotient : rest).expr();

  // With 0 <= low < f, (high * f + low) // (d * f) is high // d.
  for (const Term& term : rest.terms) {
    const std::int64_t factor =
        divisor.is_constant() ? std::gcd(term.coefficient, divisor.constant) : 1;
    if (factor == 1) continue;
    const auto [high, low] = divide(rest, factor);
    if (!below(-1, low) || !below(low, factor)) continue;
    const Linear part = Linear::of(
        (*this)(make(e->op, Int64, {high.expr(), make_index(divisor.constant / factor)})));
    return (wants_quotient ? quotient + part : part * factor + low).expr();
  }

  // A dividend that is not negative makes for cheaper code, so it stays whole if the rest may be.
  if (!rest_is_natural && (e->value == Mark::Natural || below(-1, dividend))) {
    return make(e->op, Int64, e->operands, Mark::Natural);
  }
  const Expr reduced = make(e->op, Int64, {rest.expr(), e->operands[1]},
                            rest_is_natural ? Mark::Natural : Mark::Unmarked);
  return wants_quotient ? (quotient + Linear::atom(reduced)).expr() : reduced;
}

Expr Simplifier::comparison(const Expr& e) {
  const Linear a = Linear::of(e->operands[0]);
  const Linear b = Linear::of(e->operands[1]);
  switch (e->op) {
    case Op::Lt:
    case Op::Le: {
      const Linear limit = e->op == Op::Le ? b + 1 : b;
      if (below(a, limit)) return true;
      return below(limit - 1, a) ? Expr(false) : e;
    }
    case Op::Eq:
    case Op::Ne:
      if (below(a, b) || below(b, a)) return e->op == Op::Ne;
      return below(a, b + 1) && below(b, a + 1) ? Expr(e->op == Op::Eq) : e;
    default:
      if (below(a, b + 1)) return e->operands[e->op == Op::Min ? 0 : 1];
      return below(b, a + 1) ? e->operands[e->op == Op::Min ? 1 : 0] : e;
  }
}

Expr Simplifier::operator()(const Expr& e) {
  if (is_literal(e)) return settled(e);
  if (is_const(e)) return e;
  if (const auto known = done_.find(e); known != done_.end()) return known->second;

  Expr result;
  if (e->op == Op::Var) {
    const std::optional<std::int64_t> value = facts_.value_of(e);
    result = value ? make_index(*value) : e;
  } else if (is_sum(e)) {
    result = rejoin_divisions(linear(e)).expr();
  } else if (e->op == Op::Reduce || e->op == Op::Read) {
    result = e;
  } else {
    const Expr rebuilt = map_operands(e, *this);
    result = apply_rules(rebuilt);
    const auto& in = result->operands;
    if (result.same_as(rebuilt) && in.size() == 2 && in[0]->is_index && in[1]->is_index) {
      if (is_sum(result)) {
        result = Linear::of(result).expr();
      } else if (e->op == Op::FloorDiv || e->op == Op::Mod) {
        result = division(result);
      } else if (e->op == Op::Min || e->op == Op::Max || (e->op >= Op::Eq && e->op <= Op::Le)) {
        result = comparison(result);
      }
    }
  }
  done_.emplace(e, result);
  return result;
}

std::vector<Expr> Simplifier::operator()(std::vector<Expr> list) {
  for (Expr& e : list) e = (*this)(e);
  return list;
}

Expr simplify(const Expr& e) { return Simplifier()(e); }

bool provably_equal(const Expr& a, const Expr& b) { return Simplifier().proves(a == b); }

}  // namespace texc::ir

std::optional<std::int64_t> texc::to_integer(const Expr& e) {
  if (!is_integer(e.dtype())) return std::nullopt;
  ir::check_depth(e, "an integer");
  const Expr value = entry_point([&] { return ir::simplify(e); });
  return ir::is_const(value) ? std::optional(value->value) : std::nullopt;
}
