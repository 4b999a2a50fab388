#include "ir/gradient/stage_gradient.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "ir/gradient/reducer_slopes.h"
#include "ir/simplify.h"
#include "texc/maths.h"

namespace texc::ir {
namespace {

using Indices = std::vector<Expr>;

/// For a user's reducer: each update is compared with all others that might share its element.
Share custom_scatter_share(const Stage& stage, const Member& initial) {
  const Combiner& combiner = *stage.combiner;
  Reduction updates{stage.combiner, stage.axes, stage.values, stage.where};
  if (std::ranges::all_of(stage.axes, is_rectangular)) {
    std::erase_if(updates.axes, [&](const Axis& axis) { return position(stage.index, axis) >= 0; });
  }
  const auto lands_on = [&](Substituter& renamed, const Indices& at) {
    Expr condition = true;
    for (std::size_t d = 0; d < at.size(); ++d) {
      const Expr other = renamed(stage.index[d]);
      if (!other.same_as(at[d])) condition = both(condition, other == at[d]);
    }
    return condition;
  };
  return [=, &stage, &combiner](const Member& m, const Adjoint& d) {
    Neighbours neighbours;
    if (m.value.same_as(initial.value) && same(m.at, initial.at)) {
      Reduction all{stage.combiner};
      Substituter renamed = append_copies(all.axes, stage.axes);
      all.sources = renamed(stage.values);
      all.where = both(renamed(stage.where), lands_on(renamed, m.at));
      neighbours.after = all.result(0);
    } else {
      neighbours = neighbours_by_reduction(
          updates, [&](Substituter& renamed) { return lands_on(renamed, m.at); });
      neighbours.before = combiner({stage.operands[0](m.at)}, {neighbours.before})[0];
    }
    return Adjoint{scaled(d, slope_between(combiner, neighbours, m.value)), d.guard, d.masked};
  };
}

/// For a scatter by `min` or `max` whose updates cannot be compared with its result.
void through_first_extremes(const Stage& stage, const TensorAdjoint& adjoint, Sweep& sweep) {
  const Domain elements = axes_of(stage.shape);
  const Indices element = variables_of(elements);
  const Tensor& initial = stage.operands[0];
  const Expr before_all = min_value(Int64);
  Expr keeps_initial;
  const Locate locate = [&](const Axis& axis, const Expr& among) {
    // The first axis settles whether an update wins at all.
    const bool is_first = !keeps_initial.defined();
    const Tensor start =
        compute(elements, is_first ? before_all : no_index(), sweep.name("first_start"));
    const Tensor first =
        scatter({start, initial}, stage.index, {axis, stage.values[0]}, stage.axes,
                first_extreme(stage.combiner->kind, true),
                {sweep.name("first"), sweep.name("extreme")}, both(stage.where, among))[0];
    if (is_first) keeps_initial = first(element) == before_all;
    return first(stage.index);
  };
  const Expr wins = both(stage.where, is_first_extreme(stage.axes, locate));
  sweep(initial(element), elements, {adjoint.tensor(element), keeps_initial, true});
  sweep(stage.values[0], stage.axes, {adjoint.tensor(stage.index), wins, true});
}

void through_scatter(const Stage& stage, const Tensor& result, const TensorAdjoint& adjoint,
                     Sweep& sweep) {
  const ReducerKind kind = stage.combiner->kind;
  const Domain elements = axes_of(stage.shape);
  const Member initial{stage.operands[0](variables_of(elements)), variables_of(elements)};
  const bool compares = kind == ReducerKind::Min || kind == ReducerKind::Max;
  const bool stores = compares && !is_reproducible(stage.values[0]);
  const Member update{stores
                          ? stored(stage.values[0], stage.axes, stage.where, sweep.name("operand"))
                          : stage.values[0],
                      stage.index};
  if (compares && !is_reproducible(update.value)) {
    return through_first_extremes(stage, adjoint, sweep);
  }

  const Tally tally = [&](const auto& f, const Reducer& reducer, const std::string& part) {
    const Tensor start = compute(elements, f(initial), sweep.name(part + "_start"));
    return PerGroup(
        scatter(start, stage.index, f(update), stage.axes, reducer, sweep.name(part), stage.where));
  };
  const PerGroup extreme =
      stores ? tally([](const Member& m) { return m.value; }, reducer_of(stage.combiner), "extreme")
             : PerGroup(result);
  const Share share = kind == ReducerKind::Custom ? custom_scatter_share(stage, initial)
                                                  : builtin_share(kind, extreme, tally);
  Adjoint of_update = adjoint(stage.index);
  of_update.guard = stage.where;
  sweep(initial.value, elements, share(initial, adjoint(initial.at)));
  sweep(stage.values[0], stage.axes, share(update, of_update), update.value);
}

/// The scan `g[k] = g[k - 1] * carry[k] + value[k]`, which composes affine maps.
Tensor linear_recurrence(const Stage& like, const Expr& carry, const Expr& value,
                         const std::string& name) {
  const Reducer compose = comm_reducer(
      [](const Indices& a, const Indices& b) { return Indices{a[0] * b[1] + b[0], a[1] * b[1]}; },
      [](const std::vector<DType>&) { return Indices{0, 1}; }, {"compose"});
  Stage stage;
  stage.kind = StageKind::Scan;
  stage.outputs = {{name, value.dtype()}, {name + "_carry", value.dtype()}};
  stage.shape = like.shape;
  stage.axes = like.axes;
  stage.along = like.along;
  stage.values = {value, carry};
  stage.combiner = instantiate(compose.definition(), {value.dtype(), value.dtype()});
  return define(std::move(stage)).front();
}

/// The adjoint of each running total comes from a scan in the opposite direction.
void through_scan(const Stage& stage, const Tensor& result, const TensorAdjoint& adjoint,
                  Sweep& sweep) {
  const Combiner& combiner = *stage.combiner;
  const Axis& k = stage.axes[stage.along];
  const auto at = [&](const Expr& step) {
    Indices index = variables_of(stage.axes);
    index[stage.along] = simplify(step);
    return index;
  };
  const Expr mirrored = k.hi() - 1 - k;
  const Expr incoming = adjoint.tensor(at(mirrored));
  if (combiner.kind == ReducerKind::Sum) {
    const Tensor totals = scan(stage.axes, incoming, k, sum, sweep.name("reversed"));
    return sweep(stage.values[0], stage.axes, {totals(at(mirrored)), true, adjoint.masked});
  }

  const auto slope = [&](const Expr& variable, const Expr& total, const Expr& operand) {
    return substitute(partial_derivative(combiner.results[0], variable),
                      {{combiner.earlier[0], total}, {combiner.later[0], operand}});
  };
  const Tensor operands = compute(stage.axes, stage.values[0], sweep.name("operand"));
  const bool stores = !is_reproducible(stage.values[0]);
  const Expr own = operands(at(k));
  const Tensor running =
      stores ? scan(stage.axes, own, k, reducer_of(stage.combiner), sweep.name("running")) : result;
  const Expr carry = select(
      k > 0, slope(combiner.earlier[0], running(at(mirrored)), operands(at(mirrored + 1))), 0);
  const Tensor totals = linear_recurrence(stage, carry, incoming, sweep.name("reversed"));
  const Expr previous = select(k > 0, running(at(k - 1)), combiner.identity[0]);
  const Adjoint of_total{totals(at(mirrored)), true, true};
  sweep(stage.values[0], stage.axes,
        {scaled(of_total, slope(combiner.later[0], previous, own)), true, true}, own);
}

}  // namespace

void differentiate(const Tensor& result, const TensorAdjoint& adjoint, Activity& active,
                   const Sweep::Sink& sink) {
  const Stage stage = with_distinct_axes(*result.stage());
  if (stage.combiner && stage.values.size() > 1) {
    fail("its reducer {} works on tuples", stage.combiner->name);
  }
  Sweep sweep("d" + result.name(), active, sink);
  const Indices at = variables_of(stage.axes);
  switch (stage.kind) {
    case StageKind::Placeholder:
    case StageKind::Constant: return;
    case StageKind::Compute:
      return sweep(stage.values[result.output()], stage.axes, adjoint(at), result(at));
    case StageKind::Scatter: return through_scatter(stage, result, adjoint, sweep);
    case StageKind::Scan: return through_scan(stage, result, adjoint, sweep);
    case StageKind::Extern:
      throw Error("it calls a host function", "make it an operator with a gradient of its own");
  }
}

}  // namespace texc::ir
