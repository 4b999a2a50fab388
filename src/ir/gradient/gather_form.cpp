#include "ir/gradient/gather_form.h"

#include <algorithm>

#include "ir/gradient/inversion.h"
#include "ir/interval.h"
#include "ir/simplify.h"
#include "texc/maths.h"

namespace texc::ir {
namespace {

/// Shared subexpressions can make a product's tree huge; real ones have a handful of factors.
constexpr int max_product_depth = 5;

struct Factor {
  Expr value;
  bool divides;
};

void collect_factors(const Expr& e, int depth, std::vector<Factor>& factors) {
  if (depth == max_product_depth || (e->op != Op::Mul && e->op != Op::Div && e->op != Op::Neg)) {
    factors.push_back({e, false});
    return;
  }
  collect_factors(e->operands[0], depth + 1, factors);
  if (e->op == Op::Mul) {
    // A slope stays whole, as its parts may be out of range where it is not.
    const bool splits = is_product_of_reads(e->operands[1]);
    collect_factors(e->operands[1], splits ? depth + 1 : max_product_depth, factors);
  }
  if (e->op == Op::Div) factors.push_back({e->operands[1], true});
  if (e->op == Op::Neg) factors.push_back({constant(-1, e.dtype()), false});
}

std::vector<Factor> factors_in(const Expr& e) {
  std::vector<Factor> factors;
  collect_factors(e, 0, factors);
  return factors;
}

/// `product` times `factor`, where an undefined product is 1.
Expr times(const Expr& product, const Factor& factor) {
  if (!product.defined()) return factor.divides ? 1 / factor.value : factor.value;
  return factor.divides ? product / factor.value : product * factor.value;
}

/// The sum of `term`, with the factors that no axis changes outside it.
Expr factored_sum(const Expr& term, const Domain& axes) {
  std::vector<Factor> outside;
  Expr inside;
  for (const Factor& factor : factors_in(term)) {
    if (uses_any(factor.value, variables_of(axes))) {
      inside = times(inside, factor);
    } else {
      outside.push_back(factor);
    }
  }
  if (outside.empty() || !inside.defined()) return sum(term, axes);
  Expr result = sum(inside, axes);
  for (const Factor& factor : outside) result = times(result, factor);
  return result;
}

void assume_ranges(Simplifier::Scope& scope, const Domain& axes) {
  for (const Axis& axis : axes) {
    if (is_rectangular(axis)) scope.assume_range(axis, axis.lo(), axis.hi());
  }
}

class Gatherer {
 public:
  Gatherer(Inversion inversion, const Domain& target, const std::vector<Expr>& facts)
      : inversion_(std::move(inversion)), target_(target), free_(variables_of(inversion_.free)) {
    for (const Expr& fact : facts) scope_.assume(fact);
  }

  Gathered run(const std::string& name) {
    pad_sliding_read(name);
    Substitution values;
    std::vector<Expr> conditions;
    for (const Solution& solution : inversion_.solutions) {
      values[solution.axis] = solution.value();
      for (const Expr& condition : solution.conditions()) conditions.push_back(condition);
    }
    Substituter solved(std::move(values));
    conditions.insert(conditions.end(), inversion_.equalities.begin(), inversion_.equalities.end());
    for (const Expr& part : conjuncts(inversion_.adjoint.guard)) conditions.push_back(solved(part));

    // What reads memory stays behind the conditions that guard it, so within the sum.
    std::vector<Expr> outside;
    std::vector<Expr> inside;
    for (const Expr& condition : conditions) {
      const bool stays = !free_.empty() && (condition->reads_memory || uses_any(condition, free_));
      (stays ? inside : outside).push_back(condition);
    }
    assume_ranges(scope_, target_);
    const Expr outer = simplified(outside);
    assume_ranges(scope_, inversion_.free);
    const Expr where = simplified(inside);

    Expr value = rewrite(solved(inversion_.adjoint.value), [&](const Expr& e) {
      return e->op == Op::Read ? map_operands(e, simplifier_) : e;
    });
    if (!free_.empty()) {
      // A sum that may be empty keeps its factors, which may be infinite there.
      const bool is_full =
          is_const(where, 1) && std::ranges::all_of(inversion_.free, is_rectangular);
      value = is_full ? factored_sum(value, inversion_.free) : sum(value, inversion_.free, where);
    }
    return {is_const(outer, 1) ? value : select(outer, value, 0),
            padded_ || !is_const(outer, 1) || !is_const(where, 1)};
  }

 private:
  Expr simplified(const std::vector<Expr>& conditions) {
    return conjunction(simplifier_(conditions));
  }

  /// An axis slides if its value depends on a free axis, as the position in a convolution does on
  /// the tap. If just one read uses such axes, it can read a copy with zeros wherever they are out
  /// of range, and the sum needs no condition.
  void pad_sliding_read(const std::string& name) {
    std::vector<Solution> fixed;
    std::vector<Solution> sliding;
    std::vector<Expr> axes;
    for (const Solution& solution : inversion_.solutions) {
      const bool slides = uses_any(solution.numerator, free_);
      (slides ? sliding : fixed).push_back(solution);
      if (slides) axes.push_back(solution.axis);
    }
    std::vector<Factor> factors = factors_in(inversion_.adjoint.value);
    const auto slides = [&](const Factor& factor) { return uses_any(factor.value, axes); };
    if (std::ranges::count_if(factors, slides) != 1 || uses_any(inversion_.adjoint.guard, axes)) {
      return;
    }
    Factor& factor = *std::ranges::find_if(factors, slides);
    if (factor.divides || factor.value->op != Op::Read) return;
    const std::optional<Expr> padded = padded_read(factor.value, sliding, name + "_spread");
    if (!padded) return;

    factor.value = *padded;
    inversion_.adjoint.value = {};
    for (const Factor& each : factors)
      inversion_.adjoint.value = times(inversion_.adjoint.value, each);
    inversion_.solutions = std::move(fixed);
    padded_ = true;
  }

  std::optional<Expr> padded_read(const Expr& read, const std::vector<Solution>& sliding,
                                  const std::string& name) {
    const Tensor source = tensor_of(read);
    Domain all = target_;
    all.insert(all.end(), inversion_.free.begin(), inversion_.free.end());
    Domain axes = axes_of(source.shape());
    std::vector<Expr> from = variables_of(axes);
    std::vector<Expr> index = read->operands;
    std::vector<Expr> inside;
    for (const Solution& solution : sliding) {
      const int d = position(index, solution.axis);
      const Interval range = interval_of(solution.numerator, all, simplifier_);
      if (d < 0 || !range.bounded()) return std::nullopt;
      index[d] = solution.numerator - range.lowest;
      const auto uses_axis = [&](const Expr& e) { return uses(e, solution.axis); };
      if (std::ranges::any_of(index, uses_axis)) return std::nullopt;

      axes[d] =
          axis(simplifier_(maximum(range.highest - range.lowest + 1, 0)), name_of(solution.axis));
      const Solution shifted{solution.axis, axes[d] + range.lowest, solution.divisor};
      from[d] = simplifier_(shifted.value());
      for (const Expr& condition : shifted.conditions()) inside.push_back(condition);
    }
    return compute(axes, select(simplified(inside), source(from), 0), name)(index);
  }

  Inversion inversion_;
  const Domain& target_;
  std::vector<Expr> free_;
  bool padded_ = false;
  Simplifier simplifier_;
  Simplifier::Scope scope_{simplifier_};
};

}  // namespace

std::optional<Gathered> gather_form(const Contribution& contribution, const Domain& target,
                                    const std::string& name) {
  std::optional<Inversion> inversion = invert(contribution, target);
  if (!inversion) return std::nullopt;
  return Gatherer(std::move(*inversion), target, contribution.facts).run(name);
}

}  // namespace texc::ir
