#include "ir/gradient/stage_gradient.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "ir/gradient/fold_slopes.h"
#include "ir/gradient/reducer_slopes.h"
#include "ir/gradient/scan_steps.h"
#include "ir/simplify.h"
#include "texc/maths.h"

namespace texc::ir {
namespace {

using Indices = std::vector<Expr>;

void through_custom_scatter(const Stage& stage, const TensorAdjoint& adjoint, Sweep& sweep) {
  const Domain elements = axes_of(stage.shape);
  const Indices element = variables_of(elements);
  sweep(stage.operands[0](element), elements,
        {scaled(adjoint(element), slope_in_initial(stage, element)), true, true});
  sweep(stage.values[0], stage.axes,
        {scaled(adjoint(stage.index), slope_in_update(stage)), stage.where, true});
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
  if (kind == ReducerKind::Custom) return through_custom_scatter(stage, adjoint, sweep);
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
  const Share share = builtin_share(kind, extreme, tally);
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
  return scan_of_tuples(like.axes, like.along, {value, carry},
                        instantiate(compose.definition(), {value.dtype(), value.dtype()}), name);
}

/// The adjoint of each running total comes from a scan in the opposite direction.
void through_scan(const Stage& stage, const Tensor& result, const TensorAdjoint& adjoint,
                  Sweep& sweep) {
  const Axis& k = stage.axes[stage.along];
  const Expr mirrored = k.hi() - 1 - k;
  Indices opposite = variables_of(stage.axes);
  opposite[stage.along] = simplify(mirrored);
  const Expr incoming = adjoint.tensor(opposite);
  if (stage.combiner->kind == ReducerKind::Sum) {
    const Tensor totals = scan(stage.axes, incoming, k, sum, sweep.name("reversed"));
    return sweep(stage.values[0], stage.axes, {totals(opposite), true, adjoint.masked});
  }

  const ScanSteps steps(result, sweep.name("scan"));
  const Expr carry = select(k > 0, steps.slope_in_total(mirrored + 1), 0);
  const Tensor totals = linear_recurrence(stage, carry, incoming, sweep.name("reversed"));
  const Adjoint of_total{totals(opposite), true, true};
  sweep(stage.values[0], stage.axes, {scaled(of_total, steps.slope_in_operand(k)), true, true},
        steps.operand(k));
}

/// A scan may carry marks beside its value, which have no slopes.
bool combines_single_values(const Stage& stage) {
  return stage.values.size() == 1 || (stage.kind == StageKind::Scan && stage.values.size() == 2 &&
                                      stage.values[1].dtype() == Bool);
}

}  // namespace

void differentiate(const Tensor& result, const TensorAdjoint& adjoint, Activity& active,
                   const Sweep::Sink& sink) {
  const Stage stage = with_distinct_axes(*result.stage());
  if (stage.combiner && !combines_single_values(stage)) {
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
