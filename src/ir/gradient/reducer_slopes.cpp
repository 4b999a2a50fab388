#include "ir/gradient/reducer_slopes.h"

#include <algorithm>

#include "ir/gradient/product_slopes.h"
#include "texc/maths.h"

namespace texc::ir {
namespace {

Share extreme_share(const PerGroup& result, const Tally& tally) {
  const auto wins = [result](const Member& m) { return m.value == result(m.at) || isnan(m.value); };
  const PerGroup ties =
      tally([&](const Member& m) { return cast(wins(m), m.value.dtype()); }, sum, "ties", {});
  return [=](const Member& m, const Adjoint& d) {
    return Adjoint{select(wins(m), d.value * (1 / ties(m.at)), 0), d.guard, true};
  };
}

}  // namespace

Share builtin_share(const Combiner& combiner, const PerGroup& result, const Tally& tally) {
  if (combiner.kind == ReducerKind::Sum) return [](const Member&, const Adjoint& d) { return d; };
  if (combiner.kind == ReducerKind::Prod) return product_share(tally, combiner.results[0].dtype());
  return extreme_share(result, tally);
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
