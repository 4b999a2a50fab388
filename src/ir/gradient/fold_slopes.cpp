#include "ir/gradient/fold_slopes.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "ir/gradient/chain_rule.h"
#include "ir/gradient/scan_steps.h"
#include "ir/interval.h"
#include "ir/presence.h"
#include "ir/simplify.h"
#include "texc/maths.h"

namespace texc::ir {
namespace {

using Exprs = std::vector<Expr>;

/// The combiner that leaves out an operand which is marked `false`, and still counts its identity.
std::shared_ptr<const Combiner> with_skipping(const Combiner& combiner) {
  Combiner marked = *with_presence(combiner);
  marked.identity.back() = true;
  return std::make_shared<const Combiner>(std::move(marked));
}

/// The slope of an operand's own step, times that of each later step in the total.
std::optional<Expr> slope_by_scans(const Reduction& reduction, const Domain& outer,
                                   const Expr& guard, const std::string& name) {
  if (reduction.sources.size() > 1 || !std::ranges::all_of(reduction.axes, is_rectangular))
    return std::nullopt;
  std::shared_ptr<const Combiner> combiner = reduction.combiner;
  Exprs values = reduction.sources;
  if (const Expr counts = both(guard, reduction.where); !is_const(counts, 1)) {
    values = {select(counts, values[0], combiner->identity[0]), counts};
    combiner = with_skipping(*combiner);
  }
  std::optional<Table> table = table_for(values[0], outer);
  if (!table) return std::nullopt;

  // The scans run over all axes of the reduction as one.
  Expr length = 1;
  Expr place = 0;
  for (const Axis& axis : reduction.axes) {
    length = simplify(length * steps_of(axis));
    place = simplify(place * steps_of(axis) + (axis - axis.lo()));
  }
  const Axis step = table->axes.emplace_back(axis(length, "step"));
  table->index.push_back(place);
  Expr flat = step;
  for (std::size_t i = reduction.axes.size(); i-- > 0;) {
    const Axis& axis = reduction.axes[i];
    table->into_axes[axis] = simplify(axis.lo() + (i == 0 ? flat : flat % steps_of(axis)));
    flat = floordiv(flat, steps_of(axis));
  }

  const Domain& axes = table->axes;
  values = Substituter(table->into_axes)(values);
  const int along = static_cast<int>(axes.size()) - 1;
  const ScanSteps steps(scan_of_tuples(axes, along, values, combiner, name + "_total"), name);
  const Tensor later = scan(axes, select(step > 0, steps.slope_in_total(length - step), 1), step,
                            prod, name + "_later");
  const Adjoint of_total{later(steps.at(length - 1 - step)), true, true};
  return compute(axes, scaled(of_total, steps.slope_in_operand(step)),
                 name + "_slope")(table->index);
}

/// The positions of the floats among `values`.
std::vector<std::size_t> floats_among(const Exprs& values) {
  std::vector<std::size_t> floats;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (is_complex(values[i].dtype())) fail("it computes with complex numbers");
    if (is_float(values[i].dtype())) floats.push_back(i);
  }
  return floats;
}

/// A reduction may be regrouped, and halving ties is not associative. So a result that is an
/// extreme gives its tie to one side. Inner kinks keep their halves, as they may cancel each other.
Expr with_tie_settled(const Expr& result) {
  if (result->op != Op::Min && result->op != Op::Max) return result;
  const Expr& first = result->operands[0];
  return select(result == first || isnan(first), first, result->operands[1]);
}

/// The combiner in forward mode: its operands are followed by a tangent for each float among them.
std::shared_ptr<const Combiner> with_tangents(const Combiner& combiner) {
  Combiner dual = combiner;
  dual.kind = ReducerKind::Custom;
  dual.commutative = false;
  std::vector<std::pair<Expr, Expr>> tangents;
  const auto tangent_of = [&](const Expr& operand) {
    const Expr tangent =
        make_variable("d" + name_of(operand), Variable::Kind::Value, operand.dtype());
    return tangents.emplace_back(operand, tangent).second;
  };
  const std::vector<std::size_t> floats = floats_among(combiner.results);
  for (const std::size_t i : floats) {
    dual.earlier.push_back(tangent_of(combiner.earlier[i]));
    dual.later.push_back(tangent_of(combiner.later[i]));
  }
  for (const std::size_t i : floats) {
    const Expr result = with_tie_settled(combiner.results[i]);
    Expr& total =
        dual.results.emplace_back(dual.identity.emplace_back(constant(0, result.dtype())));
    for (const auto& [operand, tangent] : tangents) {
      if (!uses(result, operand)) continue;
      const Expr part = scaled({tangent, true, true}, partial_derivative(result, operand));
      total = total + cast(part, result.dtype());
    }
  }
  return std::make_shared<const Combiner>(std::move(dual));
}

Expr coincide(const Exprs& a, const Exprs& b) {
  Expr condition = true;
  for (std::size_t d = 0; d < a.size(); ++d) {
    if (!a[d].same_as(b[d])) condition = both(condition, a[d] == b[d]);
  }
  return condition;
}

/// Folds all operands again, with a tangent of 1 on the present one.
Expr slope_by_tangents(const Reduction& reduction, std::size_t result, std::size_t source) {
  Reduction fold{with_tangents(*reduction.combiner)};
  Substituter renamed = append_copies(fold.axes, reduction.axes);
  fold.where = renamed(reduction.where);
  fold.sources = renamed(reduction.sources);
  const Expr is_present = coincide(variables_of(fold.axes), variables_of(reduction.axes));
  std::size_t tangent = 0;
  for (const std::size_t i : floats_among(reduction.sources)) {
    if (i == result) tangent = fold.sources.size();
    fold.sources.push_back(cast(i == source ? is_present : false, reduction.sources[i].dtype()));
  }
  return fold.result(tangent);
}

/// A scatter starts from its initial value, and not from the identity. So this combiner's operands
/// are each followed by a copy of the start, which the first step takes, and then by a mark that
/// tells the identity from a total.
std::shared_ptr<const Combiner> with_start(const Combiner& combiner) {
  Combiner started = combiner;
  started.name += "_from_start";
  const auto add_operand = [&](const Expr& identity) {
    started.earlier.push_back(make_variable("a", Variable::Kind::Value, identity.dtype()));
    started.identity.push_back(identity);
    return started.later.emplace_back(make_variable("b", Variable::Kind::Value, identity.dtype()));
  };
  Exprs rest;
  for (const Expr& identity : combiner.identity) rest.push_back(add_operand(identity));
  rest.push_back(add_operand(make_const(Bool, 0)));
  Exprs total;
  for (std::size_t i = 0; i < combiner.earlier.size(); ++i)
    total.push_back(select(started.earlier.back(), combiner.earlier[i], rest[i]));
  started.results = combiner(total, combiner.later);
  started.results.insert(started.results.end(), rest.begin(), rest.end());
  return std::make_shared<const Combiner>(std::move(started));
}

/// Folds again those updates along `axes` that land on `element`. The tangent of 1 is on the
/// initial value, or else on the present update.
Expr slope_of_element(const Stage& scatter, const Exprs& element, const Domain& axes,
                      bool in_initial) {
  const std::shared_ptr<const Combiner> dual = with_tangents(*scatter.combiner);
  Reduction fold{with_start(*dual)};
  Substituter renamed = append_copies(fold.axes, axes);
  const DType dtype = scatter.values[0].dtype();
  const Expr is_present =
      in_initial ? false : coincide(variables_of(fold.axes), variables_of(axes));
  const Exprs update{renamed(scatter.values[0]), cast(is_present, dtype)};
  const Exprs initial{scatter.operands[0](element), cast(in_initial, dtype)};
  if (axes.empty()) return (*dual)(initial, update)[1];

  fold.where = both(renamed(scatter.where), coincide(renamed(scatter.index), element));
  fold.sources = {update[0], update[1], initial[0], initial[1], true};
  return select(fold.result(4), fold.result(1), initial[1]);
}

}  // namespace

Expr slope_of_reduction(const Reduction& reduction, std::size_t result, std::size_t source,
                        const Domain& domain, const Expr& guard, const std::string& name) {
  const Domain outer(domain.begin(), domain.end() - std::ssize(reduction.axes));
  if (std::optional<Expr> slope = slope_by_scans(reduction, outer, guard, name)) return *slope;
  return slope_by_tangents(reduction, result, source);
}

Expr slope_in_update(const Stage& scatter) {
  // Updates that differ in an axis which is an index as it stands never meet.
  Domain axes = scatter.axes;
  if (std::ranges::all_of(axes, is_rectangular))
    std::erase_if(axes, [&](const Axis& axis) { return position(scatter.index, axis) >= 0; });
  return slope_of_element(scatter, scatter.index, axes, false);
}

Expr slope_in_initial(const Stage& scatter, const Exprs& element) {
  return slope_of_element(scatter, element, scatter.axes, true);
}

}  // namespace texc::ir
