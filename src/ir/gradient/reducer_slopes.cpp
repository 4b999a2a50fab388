#include "ir/gradient/reducer_slopes.h"

#include <algorithm>

#include "texc/maths.h"

namespace texc::ir {
namespace {

Share extreme_share(const PerGroup& result, const Tally& tally) {
  const auto wins = [result](const Member& m) { return m.value == result(m.at) || isnan(m.value); };
  const PerGroup ties =
      tally([&](const Member& m) { return cast(wins(m), m.value.dtype()); }, sum, "ties");
  return [=](const Member& m, const Adjoint& d) {
    return Adjoint{select(wins(m), d.value * (1 / ties(m.at)), 0), d.guard, true};
  };
}

/// The product of the other members, with zeros kept out of the division. One other zero enters as
/// the sum of the zeros, which is 0 but has the slope that a second derivative needs.
Share product_share(const Tally& tally) {
  const auto nonzero = [](const Member& m) { return select(m.value == 0, 1, m.value); };
  const auto is_zero = [](const Member& m) { return cast(m.value == 0, Int64); };
  const auto if_zero = [](const Member& m) { return select(m.value == 0, m.value, 0); };
  const PerGroup product = tally(nonzero, prod, "nonzero");
  const PerGroup count = tally(is_zero, sum, "zero_count");
  const PerGroup zeros = tally(if_zero, sum, "zeros");
  return [=](const Member& m, const Adjoint& d) {
    const Expr others = count(m.at) - is_zero(m);
    const Expr rest = product(m.at) / nonzero(m);
    const Expr slope =
        select(others == 0, rest, select(others == 1, rest * (zeros(m.at) - if_zero(m)), 0));
    return Adjoint{scaled(d, slope), d.guard, d.masked};
  };
}

}  // namespace

Share builtin_share(ReducerKind kind, const PerGroup& result, const Tally& tally) {
  if (kind == ReducerKind::Sum) return [](const Member&, const Adjoint& d) { return d; };
  return kind == ReducerKind::Prod ? product_share(tally) : extreme_share(result, tally);
}

bool is_reproducible(const Expr& e) {
  const std::vector<Expr> parts =
      top_down(e, [](const Expr& part) { return is_float(part.dtype()); });
  const auto holds = [&](Op op) {
    return std::ranges::any_of(parts, [op](const Expr& part) { return part->op == op; });
  };
  const bool may_fuse = holds(Op::Mul) && (holds(Op::Add) || holds(Op::Sub));
  return !may_fuse && !holds(Op::Div) && !holds(Op::Math) && !holds(Op::Reduce);
}

Expr is_first_extreme(const Domain& axes, const Locate& locate) {
  Expr so_far = true;
  for (const Axis& axis : axes) so_far = both(so_far, axis == locate(axis, so_far));
  return so_far;
}

Reducer reducer_of(const std::shared_ptr<const Combiner>& combiner) {
  return Reducer(std::make_shared<const ReducerDefinition>(
      ReducerDefinition{combiner->kind,
                        [combiner](const std::vector<Expr>& a, const std::vector<Expr>& b) {
                          return (*combiner)(a, b);
                        },
                        [combiner](const std::vector<DType>&) { return combiner->identity; },
                        {combiner->name, combiner->commutative}}));
}

}  // namespace texc::ir
