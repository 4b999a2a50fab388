#include "ir/gradient/reducer_slopes.h"

#include <algorithm>

#include "ir/interval.h"
#include "ir/simplify.h"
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

std::optional<Neighbours> neighbours_by_scan(const Reduction& reduction, const Domain& outer,
                                             const Expr& guard, const std::string& name) {
  if (!std::ranges::all_of(reduction.axes, is_rectangular)) return std::nullopt;
  const Combiner& combiner = *reduction.combiner;
  const Expr& identity = combiner.identity[0];
  const Expr counts = both(guard, reduction.where);
  const Expr value =
      is_const(counts, 1) ? reduction.sources[0] : select(counts, reduction.sources[0], identity);
  const std::optional<Table> table = table_for(value, outer);
  if (!table) return std::nullopt;

  // The scans run over all axes of the reduction as one.
  Expr length = 1;
  Expr place = 0;
  for (const Axis& axis : reduction.axes) {
    length = simplify(length * steps_of(axis));
    place = simplify(place * steps_of(axis) + (axis - axis.lo()));
  }
  const auto value_at = [&](Expr flat) {
    Substitution values = table->into_axes;
    for (std::size_t i = reduction.axes.size(); i-- > 0;) {
      const Axis& axis = reduction.axes[i];
      values[axis] = simplify(axis.lo() + (i == 0 ? flat : flat % steps_of(axis)));
      flat = floordiv(flat, steps_of(axis));
    }
    return substitute(value, std::move(values));
  };
  Domain axes = table->axes;
  const Axis step = axes.emplace_back(axis(length, "step"));
  const Reducer backwards = comm_reducer(
      [&](const Expr& a, const Expr& b) { return combiner({b}, {a})[0]; },
      [&](DType) { return identity; }, {combiner.name + "_reversed", combiner.commutative});
  const Tensor before = scan(axes, select(step > 0, value_at(step - 1), identity), step,
                             reducer_of(reduction.combiner), name + "_before");
  const Tensor after = scan(axes, select(step > 0, value_at(length - step), identity), step,
                            backwards, name + "_after");
  const auto read = [&](const Tensor& totals, const Expr& at) {
    std::vector<Expr> index = table->index;
    index.push_back(at);
    return totals(index);
  };
  return Neighbours{read(before, place), read(after, simplify(length - 1 - place))};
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

Neighbours neighbours_in(const Reduction& reduction, const Domain& domain, const Expr& guard,
                         const std::string& name) {
  const Domain outer(domain.begin(), domain.end() - std::ssize(reduction.axes));
  if (std::optional<Neighbours> scanned = neighbours_by_scan(reduction, outer, guard, name)) {
    return *scanned;
  }
  return neighbours_by_reduction(reduction, [](Substituter&) { return true; });
}

Neighbours neighbours_by_reduction(const Reduction& reduction,
                                   const std::function<Expr(Substituter&)>& related) {
  if (reduction.axes.empty())
    return {reduction.combiner->identity[0], reduction.combiner->identity[0]};
  const auto side = [&](bool before) {
    Reduction others{reduction.combiner};
    Substituter renamed = append_copies(others.axes, reduction.axes);
    Expr on_side = false;
    for (std::size_t i = others.axes.size(); i-- > 0;) {
      const Axis& other = others.axes[i];
      const Axis& own = reduction.axes[i];
      on_side = (before ? other < own : other > own) || (other == own && on_side);
    }
    others.where = both(both(simplify(on_side), renamed(reduction.where)), related(renamed));
    others.sources = renamed(reduction.sources);
    return others.result(0);
  };
  return {side(true), side(false)};
}

Expr slope_between(const Combiner& combiner, const Neighbours& neighbours, const Expr& x) {
  const Expr& before = combiner.earlier[0];
  const Expr& own = combiner.later[0];
  const Expr after = make_variable("after", Variable::Kind::Value, x.dtype());
  const Expr so_far = neighbours.before.defined() ? combiner.results[0] : own;
  const Expr slope = partial_derivative(combiner({so_far}, {after})[0], own);
  return substitute(slope, {{before, neighbours.before}, {own, x}, {after, neighbours.after}});
}

}  // namespace texc::ir
