#include "ir/gradient/inversion.h"

#include <algorithm>
#include <limits>

#include "base/unique_names.h"
#include "ir/simplify.h"

namespace texc::ir {
namespace {

/// `left` is over the domain, and `right` over the target.
struct Equation {
  Expr left;
  Expr right;
};

class Inverter {
 public:
  Inverter(const Contribution& contribution, const Domain& target)
      : result_{contribution.adjoint, {}, {}, {}} {
    for (std::size_t d = 0; d < target.size(); ++d) {
      equations_.push_back({contribution.index[d], target[d]});
      names_.claim(name_of(target[d]));
    }
    for (const Expr& fact : contribution.facts) scope_.assume(fact);
    Substitution renamed;
    for (const Axis& axis : contribution.domain) renamed[axis] = declare(axis, renamed);
    replace(std::move(renamed));
  }

  std::optional<Inversion> run() {
    while (!equations_.empty()) {
      // The equation with the fewest unknowns leaves the least choice.
      const auto next = std::ranges::min_element(
          equations_, {}, [&](const Equation& e) { return unknowns_in(e.left).size(); });
      Equation equation = std::move(*next);
      equations_.erase(next);
      if (!solve(std::move(equation))) return std::nullopt;
    }
    // Bounds that vary may use a solved axis only if it is known to be in range before the sum.
    const auto slides = [&](const Solution& solution) {
      return uses_any(solution.numerator, variables_of(result_.free));
    };
    if (!std::ranges::all_of(result_.free, is_rectangular) &&
        std::ranges::any_of(result_.solutions, slides)) {
      return std::nullopt;
    }
    return result_;
  }

 private:
  Axis add_axis(const Expr& extent, const std::string& name) {
    const Axis& added = result_.free.emplace_back(axis(extent, names_.claim(name)));
    scope_.assume_range(added, added.lo(), added.hi());
    return added;
  }

  /// An axis of fixed length starts at 0 from here on, as `k: i..i + 3` becomes `i + k`.
  Expr declare(const Axis& old, const Substitution& renamed) {
    const Expr lo = substitute(old.lo(), renamed);
    const Expr hi = substitute(old.hi(), renamed);
    const Expr extent = simplify(hi - lo);
    if (!is_fixed(extent))
      return result_.free.emplace_back(reduce_axis(lo, hi, names_.claim(name_of(old))));
    const Axis added = add_axis(extent, name_of(old));
    return is_const(lo, 0) ? Expr(added) : lo + added;
  }

  /// Substitutes in all that is about the domain.
  void replace(Substitution values) {
    Substituter replaced(std::move(values));
    for (Equation& equation : equations_) equation.left = replaced(equation.left);
    for (Solution& solution : result_.solutions) solution.numerator = replaced(solution.numerator);
    for (Axis& free : result_.free) free = Axis(free, replaced(free.lo()), replaced(free.hi()));
    result_.adjoint.value = replaced(result_.adjoint.value);
    result_.adjoint.guard = replaced(result_.adjoint.guard);
  }

  Domain unknowns_in(const Expr& e) const {
    Domain found = result_.free;
    std::erase_if(found, [&](const Axis& free) { return !uses(e, free); });
    return found;
  }

  void retire(const Axis& axis) {
    std::erase_if(result_.free, [&](const Axis& free) { return free.same_as(axis); });
  }

  /// The adjoint keeps the axis, so that the caller can still choose how to guard it.
  void settle(const Solution& solution) {
    retire(solution.axis);
    const Adjoint adjoint = result_.adjoint;
    replace({{solution.axis, solution.value()}});
    result_.adjoint = adjoint;
    result_.solutions.push_back(solution);
  }

  /// Makes `o // g` or `o % g` linear, by writing `o` as `outer * g + inner`.
  bool split_a_divided_axis(const Equation& equation) {
    for (const Op op : {Op::FloorDiv, Op::Mod}) {
      for (const Expr& division : collect({equation.left}, op)) {
        const Expr& width = division->operands[1];
        const int at = position(variables_of(result_.free), division->operands[0]);
        if (at < 0 || !is_fixed(width) || !Simplifier().proves(width > 0)) continue;
        const Axis old = result_.free[at];
        if (!std::ranges::all_of(result_.free, is_rectangular)) return false;
        retire(old);
        const Axis outer =
            add_axis(simplify(floordiv(old.hi() + width - 1, width)), name_of(old) + "_outer");
        const Axis inner = add_axis(width, name_of(old) + "_inner");
        equations_.push_back(equation);
        result_.adjoint.guard = both(old < old.hi(), result_.adjoint.guard);
        replace({{old, outer * width + inner}});
        return true;
      }
    }
    return false;
  }

  bool solve(Equation equation) {
    if (equation.left->reads_memory || equation.left->reduces) return false;
    equation.left = simplifier_(equation.left);
    const Domain unknowns = unknowns_in(equation.left);
    if (unknowns.empty()) {
      result_.equalities.push_back(equation.left == equation.right);
      return true;
    }
    std::vector<Linear> strides;
    Linear varying;
    for (const Axis& unknown : unknowns) {
      const std::optional<Linear> stride = stride_of(equation.left, unknown);
      if (!stride || !is_fixed(stride->expr())) return split_a_divided_axis(equation);
      strides.push_back(*stride);
      varying = varying + *stride * Linear::atom(unknown);
    }
    const Linear total = Linear::of(equation.right) - (Linear::of(equation.left) - varying);
    const auto others = [&](std::size_t i) {
      return varying - strides[i] * Linear::atom(unknowns[i]);
    };

    // Digits, as in `i * m + j`, are read off by division.
    for (std::size_t i = 0; i < unknowns.size() && unknowns.size() > 1; ++i) {
      const Expr low = others(i).expr();
      const Expr base = strides[i].expr();
      if (!is_rectangular(unknowns[i]) || !simplifier_.proves(low >= 0 && low < base)) continue;
      equations_.push_back({low, total.expr() % base});
      settle({unknowns[i], floordiv(total.expr(), base)});
      return true;
    }
    // Otherwise the longest axis is solved for, so that the sum runs over the short ones.
    const auto longest = static_cast<std::size_t>(
        std::ranges::max_element(unknowns, {}, length_of) - unknowns.begin());
    const std::int64_t stride = strides[longest].constant;
    if (!is_rectangular(unknowns[longest]) || !strides[longest].is_constant()) return false;
    settle({unknowns[longest], ((total - others(longest)) * (stride < 0 ? -1 : 1)).expr(),
            std::abs(stride)});
    return true;
  }

  /// A symbolic length counts as long.
  static std::int64_t length_of(const Axis& axis) {
    const bool known = is_const(axis.lo(), 0) && is_const(axis.hi());
    return known ? axis.hi()->value : std::numeric_limits<std::int64_t>::max();
  }

  Inversion result_;
  UniqueNames names_;
  std::vector<Equation> equations_;
  Simplifier simplifier_;
  Simplifier::Scope scope_{simplifier_};
};

}  // namespace

Expr Solution::value() const { return divisor == 1 ? numerator : floordiv(numerator, divisor); }

std::vector<Expr> Solution::conditions() const {
  return {numerator >= 0, value() < axis.hi(), numerator % divisor == 0};
}

std::optional<Inversion> invert(const Contribution& contribution, const Domain& target) {
  return Inverter(contribution, target).run();
}

}  // namespace texc::ir
