#include "ir/gradient/stage_gradient.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "ir/gradient/float_range.h"
#include "ir/gradient/fold_slopes.h"
#include "ir/gradient/kept_totals.h"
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

  const Tally tally = [&](const auto& f, const Reducer& reducer, const std::string& part,
                          const auto& finish) {
    const Tensor start = compute(elements, f(initial), sweep.name(part + "_start"));
    const Tensor total =
        scatter(start, stage.index, f(update), stage.axes, reducer, sweep.name(part), stage.where);
    if (!finish) return PerGroup(total);
    return PerGroup(compute(elements, finish(total(initial.at)), sweep.name(part + "_finished")));
  };
  const PerGroup extreme = stores ? tally([](const Member& m) { return m.value; },
                                          reducer_of(stage.combiner), "extreme", {})
                                  : PerGroup(result);
  const Share share = builtin_share(*stage.combiner, extreme, tally);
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

/// The index of the present element of a scan, counted from the other end.
Indices mirrored(const Stage& scan) {
  const Axis& k = scan.axes[scan.along];
  Indices index = variables_of(scan.axes);
  index[scan.along] = simplify(k.hi() - 1 - k);
  return index;
}

/// The sum of `term`, a function of an index, over the present element and all later ones.
Expr sum_from_here(const Stage& like, const std::function<Expr(const Indices&)>& term,
                   const std::string& name) {
  return scan(like.axes, term(mirrored(like)), like.axes[like.along], sum, name)(mirrored(like));
}

/// The adjoint of a running total counts all later ones, so it comes from a scan in the opposite
/// direction.
Adjoint adjoint_of_total(const Stage& stage, const ScanSteps& steps, const Tensor& incoming,
                         DType dtype, const std::string& name) {
  const Axis& k = stage.axes[stage.along];
  const Expr carry = select(k > 0, steps.slope_in_total(k.hi() - k), 0);
  const Tensor totals =
      linear_recurrence(stage, carry, cast(incoming(mirrored(stage)), dtype), name);
  return {totals(mirrored(stage)), true, true};
}

/// The slope of a running product is that of the operands before one, times that of those after it.
/// Either may be out of range where the slope is not, so both are `float64`.
void through_running_product(const Stage& stage, const Tensor& result, const Tensor& incoming,
                             Sweep& sweep) {
  const Axis& k = stage.axes[stage.along];
  const Expr& operand = stage.values[0];
  const bool is_widest = operand.dtype() == Float64;
  const Tensor wide =
      is_widest ? result : scan(stage.axes, cast(operand, Float64), k, prod, sweep.name("wide"));
  const ScanSteps steps(wide, sweep.name("scan"));
  const Adjoint after = adjoint_of_total(stage, steps, incoming, Float64, sweep.name("reversed"));
  Expr share = scaled(after, steps.slope_in_operand(k));
  if (is_widest) {
    // Where even that is too narrow, the operand is divided out of the results.
    const auto term = [&](const Indices& at) { return incoming(at) * result(at); };
    const Expr quotient = sum_from_here(stage, term, sweep.name("weighted")) / steps.operand(k);
    share = select(!is_normal(after.value) && is_normal(quotient), quotient, share);
  }
  sweep(operand, stage.axes, after.with(cast(share, operand.dtype())),
        cast(steps.operand(k), operand.dtype()));
}

void through_scan(const Stage& stage, const Tensor& result, const TensorAdjoint& adjoint,
                  Sweep& sweep) {
  if (stage.combiner->kind == ReducerKind::Sum) {
    const Expr total = sum_from_here(stage, adjoint.tensor, sweep.name("reversed"));
    return sweep(stage.values[0], stage.axes, {total, true, adjoint.masked});
  }
  if (stage.combiner->kind == ReducerKind::Prod)
    return through_running_product(stage, result, adjoint.tensor, sweep);

  const Axis& k = stage.axes[stage.along];
  const ScanSteps steps(result, sweep.name("scan"));
  const Adjoint of_total =
      adjoint_of_total(stage, steps, adjoint.tensor, result.dtype(), sweep.name("reversed"));
  sweep(stage.values[0], stage.axes, of_total.with(scaled(of_total, steps.slope_in_operand(k))),
        steps.operand(k));
}

void through_compute(const Tensor& result, const TensorAdjoint& adjoint, Sweep& sweep) {
  // The kept total rides along as a further value, so that its axes are renamed alike.
  const std::optional<Tensor> kept = kept_total(result);
  Stage stage = *result.stage();
  if (kept) stage.values.push_back(kept->stage()->values[0]);
  stage = with_distinct_axes(stage);
  const Indices at = variables_of(stage.axes);
  Substitution parts;
  if (kept) parts[stage.values.back()] = (*kept)(at);
  sweep(stage.values[result.output()], stage.axes, adjoint(at), result(at), parts);
}

/// Each sorted value is the element at its position.
void through_order(const Tensor& values, const TensorAdjoint& adjoint, Sweep& sweep) {
  const Domain axes = axes_of(values.shape());
  Indices source = variables_of(axes);
  source.back() = Tensor(values.stage(), 1)(source);
  sweep(values.stage()->operands.front()(source), axes, adjoint(variables_of(axes)));
}

/// A scan may carry marks beside its value, which have no slopes.
bool combines_single_values(const Stage& stage) {
  return stage.values.size() == 1 || (stage.kind == StageKind::Scan && stage.values.size() == 2 &&
                                      stage.values[1].dtype() == Bool);
}

}  // namespace

void differentiate(const Tensor& result, const TensorAdjoint& adjoint, Activity& active,
                   const Sweep::Sink& sink) {
  const Stage& stage = *result.stage();
  if (stage.combiner && !combines_single_values(stage)) {
    throw Error(fmt::format("its reducer {} works on tuples", stage.combiner->name),
                stage.kind == StageKind::Scan ? "write it as a recurrence" : "");
  }
  if (stage.combiner) expect_real_or_sum(*stage.combiner);
  // Only in a compute stage does each point of the axes feed just its own element.
  Support support;
  if (stage.kind == StageKind::Compute && !adjoint.support.empty())
    support = Substituter(ir::bind(adjoint.axes, variables_of(stage.axes)))(adjoint.support);
  Sweep sweep("d" + result.name(), active, sink, std::move(support));
  switch (stage.kind) {
    case StageKind::Placeholder:
    case StageKind::State:
    case StageKind::Constant: return;
    case StageKind::Recurrence:
    case StageKind::Update: return sink(stage.operands.front(), whole(adjoint));
    case StageKind::Order: return through_order(result, adjoint, sweep);
    case StageKind::Compute: return through_compute(result, adjoint, sweep);
    case StageKind::Scatter:
      return through_scatter(with_distinct_axes(stage), result, adjoint, sweep);
    case StageKind::Scan: return through_scan(with_distinct_axes(stage), result, adjoint, sweep);
    case StageKind::Extern:
      throw Error("it calls a host function", "make it an operator with a gradient of its own");
  }
}

}  // namespace texc::ir
