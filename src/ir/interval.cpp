#include "ir/interval.h"

#include <ranges>

#include "ir/linear.h"
#include "ir/walk.h"
#include "texc/maths.h"

namespace texc::ir {
namespace {

/// Finds one end of an expression's range as one variable runs through its own.
class Extreme {
 public:
  Extreme(const Expr& variable, Interval range, Simplifier& simplifier)
      : variable_(variable), range_(std::move(range)), simplifier_(simplifier) {}

  Expr operator()(const Expr& e, bool highest) {
    if (!e.defined() || !varies(e)) return e;
    const Linear sum = Linear::of(e);
    Linear bound = sum.constant;
    for (const auto& [atom, coefficient] : sum.terms) {
      const Expr end = varies(atom) ? of_atom(atom, highest == (coefficient > 0)) : atom;
      if (!end.defined()) return {};
      bound.add(Linear::of(end), coefficient);
    }
    return bound.expr();
  }

 private:
  bool varies(const Expr& e) const {
    return !e->is_index || reads_data(e) || (variable_.defined() && uses(e, variable_));
  }

  /// Each is remembered, as the two sides of a select or a minimum may share it.
  Expr of_atom(const Expr& atom, bool highest) {
    if (atom->op == Op::Var && atom->is_index) return highest ? range_.highest : range_.lowest;
    ExprMap<Expr>& known = highest ? highest_ends_ : lowest_ends_;
    if (const auto found = known.find(atom); found != known.end()) return found->second;
    return known.emplace(atom, of_operation(atom, highest)).first->second;
  }

  Expr of_operation(const Expr& atom, bool highest) {
    if (!atom->is_index) return {};
    const std::vector<Expr>& in = atom->operands;
    switch (atom->op) {
      case Op::Bounded: return highest ? in[1] - 1 : make_index(0);
      case Op::Mod:
        if (!has_fixed_divisor(atom)) return {};
        return highest ? in[1] - 1 : make_index(0);
      case Op::FloorDiv: {
        const Expr end = has_fixed_divisor(atom) ? (*this)(in[0], highest) : Expr();
        return end.defined() ? floordiv(end, in[1]) : end;
      }
      case Op::Min: return either(Op::Min, in[0], in[1], highest);
      case Op::Max: return either(Op::Max, in[0], in[1], highest);
      case Op::Select: return either(highest ? Op::Max : Op::Min, in[1], in[2], highest);
      case Op::Mul: return of_product(atom, highest);
      default: return {};
    }
  }

  bool has_fixed_divisor(const Expr& division) {
    const Expr& divisor = division->operands[1];
    return !varies(divisor) &&
           (division->value == Mark::Natural || simplifier_.proves(divisor > 0));
  }

  /// A minimum is below either operand, so one known side bounds it from above.
  Expr either(Op op, const Expr& a, const Expr& b, bool highest) {
    Expr x = (*this)(a, highest);
    Expr y = (*this)(b, highest);
    if (x.defined() && y.defined()) return make(op, Int64, {x, y});
    if (highest != (op == Op::Min)) return {};
    return x.defined() ? x : y;
  }

  /// A product grows with one factor while the others are fixed and not negative.
  Expr of_product(const Expr& product, bool highest) {
    Expr scale = make_index(1);
    Expr varying;
    for (const Expr& factor : factors_of(product)) {
      if (!varies(factor)) {
        scale = scale * factor;
      } else if (std::exchange(varying, factor).defined()) {
        return {};
      }
    }
    const Expr end = simplifier_.proves(scale >= 0) ? (*this)(varying, highest) : Expr();
    return end.defined() ? end * scale : end;
  }

  Expr variable_;
  Interval range_;
  Simplifier& simplifier_;
  ExprMap<Expr> lowest_ends_;
  ExprMap<Expr> highest_ends_;
};

}  // namespace

Interval interval_of(const Expr& e, const std::vector<Axis>& axes, Simplifier& simplifier) {
  Extreme without_data({}, {}, simplifier);
  const Expr normal = simplifier(e);
  Interval result{without_data(normal, false), without_data(normal, true)};
  for (const Axis& axis : std::views::reverse(axes)) {
    const auto depends = [&](const Expr& end) { return end.defined() && uses(end, axis); };
    if (!depends(result.lowest) && !depends(result.highest)) continue;
    Extreme extreme(axis, {without_data(axis.lo(), false), without_data(axis.hi() - 1, true)},
                    simplifier);
    result = {extreme(result.lowest, false), extreme(result.highest, true)};
  }
  for (Expr* end : {&result.lowest, &result.highest}) {
    if (end->defined()) *end = simplifier(*end);
  }
  return result;
}

Expr holds_throughout(const Expr& comparison, const std::vector<Axis>& axes,
                      Simplifier& simplifier) {
  const std::optional<Linear> slack = slack_of(comparison);
  if (!slack || reads_data(comparison)) return {};
  const Expr least = interval_of(slack->expr(), axes, simplifier).lowest;
  return least.defined() ? as_comparison(Linear::of(least)) : Expr();
}

Expr steps_of(const Axis& axis) { return simplify(maximum(axis.hi() - axis.lo(), 0)); }

Interval hull(const Interval& a, const Interval& b, Simplifier& simplifier) {
  Interval result;
  if (a.lowest.defined() && b.lowest.defined()) {
    result.lowest = simplifier(minimum(a.lowest, b.lowest));
  }
  if (a.highest.defined() && b.highest.defined()) {
    result.highest = simplifier(maximum(a.highest, b.highest));
  }
  return result;
}

}  // namespace texc::ir
