// A sum of exponentials has to wait for their maximum, and so passes over its data twice:
//
//     M[i] = max(L[i, v], axis=v)
//     T[i] = sum(exp(L[i, v] - M[i]), axis=v)
//
// If each part of a row is shifted by its own peak, it is finished while it is in the cache. The
// parts are then brought to one scale:
//
//     T_peaks[i, p] = max(L[i, p * 512 + w], axis=w)
//     T_parts[i, p] = sum(exp(L[i, p * 512 + w] - T_peaks[i, p]), axis=w)
//     M[i] = max(T_peaks[i, p], axis=p)
//     T[i] = sum(T_parts[i, p] * exp(T_peaks[i, p] - M[i]), axis=p)
//
// T_parts also keeps all else that is needed of a part: its peak, and any element that is gathered
// from each row, such as a label's. L can then be computed a part at a time.

#include <algorithm>
#include <optional>

#include "base/diagnostics.h"
#include "ir/math_function.h"
#include "ir/simplify.h"
#include "ir/walk.h"
#include "schedule/axis_ranges.h"
#include "schedule/primitives/define.h"
#include "schedule/primitives/new_nests.h"
#include "schedule/primitives/primitives.h"
#include "texc/maths.h"

namespace texc::schedule {

using namespace ir;

namespace {

/// `x - shift`, if the nest sums `exp` of that along one axis.
Expr exponent_of(const Nest& nest) {
  if (!nest.is_sum() || nest.reduce_axes.size() != 1) return {};
  const Expr& term = nest.operands.front();
  if (term->op != Op::Math || math_function(term) != MathFunction::Exp || term->needs_guard)
    return {};
  const Expr& x =
      term->operands[0]->op == Op::Opaque ? term->operands[0]->operands[0] : term->operands[0];
  const bool is_shifted = x->op == Op::Sub && x->operands[1]->op == Op::Load &&
                          same(x->operands[1]->operands, nest.axis_variables());
  return is_shifted ? x : Expr();
}

/// A read of one element in each row of the logits, at a place from data: `L[i, label[i]]`.
struct Gather {
  NestId reader;
  Expr load;
  std::size_t dimension;
  std::vector<Expr> row;  ///< The reader's indices that stand for the sum's axes.
  Expr element;           ///< The same read in the sum's terms, with its index unchecked.
};

std::optional<Gather> gather_of(const Plan& plan, const Nest& sum, const Expr& logits,
                                NestId reader, const Expr& load) {
  const Nest& nest = plan[reader];
  const int d = position(logits->operands, sum.reduce_axes.front());
  if (d < 0 || load->operands[d]->op != Op::Bounded ||
      logits->operands.size() != sum.axes.size() + 1)
    return std::nullopt;
  Gather gather{reader, load, static_cast<std::size_t>(d), {}, {}};
  for (const Axis& axis : sum.axes) {
    const int place = position(logits->operands, axis);
    const int own = place < 0 ? -1 : position(nest.axis_variables(), load->operands[place]);
    if (own < 0 || !have_same_range(nest.axes[own], axis) ||
        position(gather.row, nest.axes[own]) >= 0)
      return std::nullopt;
    gather.row.push_back(nest.axes[own]);
  }
  // The place must be known before the sum is, and whatever the reader's other axes are.
  const Expr& place = load->operands[d]->operands[0];
  const auto is_computed = [&](const Expr& e) { return plan.producer(buffer_of(e)).has_value(); };
  if (place->needs_guard || nest.axes.size() != sum.axes.size() ||
      uses_any(place, nest.reduce_variables()) ||
      std::ranges::any_of(collect({place}, Op::Load), is_computed))
    return std::nullopt;
  std::vector<Expr> index = logits->operands;
  index[d] = substitute(place, ir::bind(gather.row, sum.axis_variables()));
  gather.element = with_operands(logits, index);
  return gather;
}

std::vector<Gather> gathers_of(const Plan& plan, NestId id) {
  std::vector<Gather> gathers;
  for (const Expr& logits : collect({exponent_of(plan[id])->operands[0]}, Op::Load)) {
    if (!plan.producer(buffer_of(logits))) continue;
    for (const NestId reader : plan.readers(buffer_of(logits))) {
      for (const Expr& load : plan.loads(reader)) {
        if (buffer_of(load) != buffer_of(logits)) continue;
        if (const std::optional<Gather> gather = gather_of(plan, plan[id], logits, reader, load))
          gathers.push_back(*gather);
      }
    }
  }
  return gathers;
}

/// The element of this part that is nearest to the one that is gathered.
Expr nearest_in_part(const Gather& gather, const Axis& whole, const Axis& part,
                     std::int64_t steps) {
  std::vector<Expr> index = gather.element->operands;
  Expr& place = index[gather.dimension];
  const Expr within = clamp(clamp(place, 0, whole.hi() - 1) - part * steps, 0, steps - 1);
  // The check cannot fail. It tells lowering which elements may be read.
  const auto message =
      std::static_pointer_cast<const std::string>(gather.load->operands[gather.dimension]->payload);
  const std::size_t gaps = gather.load->operands[gather.dimension]->operands.size() - 3;
  place = part * steps +
          make_bounded(within, make_index(steps), message, std::vector(gaps, make_index(0)));
  return with_operands(gather.element, index);
}

}  // namespace

std::optional<NestId> peak_of(const Plan& plan, NestId id) {
  const Nest& sum = plan[id];
  const Expr exponent = exponent_of(sum);
  if (!exponent.defined() || !obstacle_to_sharing_work(sum).empty()) return std::nullopt;
  const std::optional<NestId> found = plan.producer(buffer_of(exponent->operands[1]));
  if (!found || !plan[*found].reduces()) return std::nullopt;
  const Nest& peak = plan[*found];
  const Axis& along = sum.reduce_axes.front();
  const bool suits =
      peak.combiner->kind == ReducerKind::Max && have_same_loops(sum, peak) &&
      is_const(along.lo(), 0) && has_fixed_range(along) && !sum.where->needs_guard &&
      obstacle_to_sharing_work(peak).empty() &&
      substitute(peak.operands.front(), matching_axes(sum, peak)).same_as(exponent->operands[0]);
  return suits ? found : std::nullopt;
}

NestId one_pass(Plan& plan, NestId id, std::int64_t steps) {
  const std::optional<NestId> peak_id = peak_of(plan, id);
  if (!peak_id) {
    fail(
        "cannot compute {} in one pass: it must be an unscheduled sum of exp(x - m), where the "
        "stage m is the maximum of x along the same axis",
        plan[id].name);
  }
  const Nest sum = plan[id];
  const std::vector<Gather> gathers = gathers_of(plan, id);
  const Axis& whole = sum.reduce_axes.front();
  const Axis part = new_axis(sum, name_of(whole) + "_part",
                             maximum(floordiv(whole.hi() + (steps - 1), steps), 0));
  const Axis within = new_axis(sum, name_of(whole) + "_within", make_index(steps));
  const Expr infinity = max_value(sum.operands.front().dtype());

  Nest parts = sum;
  parts.axes.push_back(part);
  parts.reduce_axes = {within};
  Substituter in_part({{whole, part * steps + within}});
  const Expr x = in_part(exponent_of(sum)->operands[0]);
  const bool has_tail = !provably_equal(part.hi() * steps, whole.hi());
  parts.where = in_part(conjunction({has_tail ? whole < whole.hi() : Expr(true), sum.where}));

  parts.set_reduction(plan[*peak_id].combiner, {x});
  parts.values = parts.accumulators;
  const Expr peak = add_and_load(plan, *peak_id, sum.name + "_peaks", parts);
  const Expr exponent = x - select(peak == -infinity, 0, peak);
  parts.set_reduction(sum.combiner,
                      {exp(make(Op::Opaque, exponent->type, {exponent}, Mark::Nonpositive))});
  parts.values = {parts.accumulators.front(), peak};
  for (const Gather& gather : gathers)
    parts.values.push_back(nearest_in_part(gather, whole, part, steps));
  const NestId made = add_producer(plan, *peak_id, sum.name + "_parts", parts);
  const std::vector<BufferPtr> results = plan[made].results;

  for (const NestId each : {*peak_id, id}) {
    Nest& nest = plan[each];
    nest.reduce_axes = {new_axis(nest, name_of(part), part.hi())};
    std::vector<Expr> index = nest.axis_variables();
    index.push_back(nest.reduce_axes.front());
    const Expr own_peak = make_load(results[1], index);
    // The sum of a part with an infinite peak is NaN, where the plain terms are infinite.
    nest.operands = {each != id ? own_peak
                                : select(own_peak == infinity, 1, make_load(results[0], index)) *
                                      exp(own_peak - exponent_of(sum)->operands[1])};
    nest.where = true;
    nest.reset_loops();
    plan.redefined(each);
  }
  for (std::size_t i = 0; i < gathers.size(); ++i) {
    std::vector<Expr> index = gathers[i].row;
    index.push_back(floordiv(gathers[i].load->operands[gathers[i].dimension], steps));
    const Expr gathered = make_load(results[2 + i], index, gathers[i].load->value);
    plan[gathers[i].reader].transform(
        Rewriter([&](const Expr& e) { return e.same_as(gathers[i].load) ? gathered : e; }));
    plan.redefined(gathers[i].reader);
  }
  plan.restore_order();
  return made;
}

namespace {

const Definition<one_pass> one_pass_directive({
    .name = "one_pass",
    .parameters = {"stage", "steps"},
    .example = "one_pass T 512",
    .summary = "Finds a sum of exponentials together with their maximum, `steps` at a time.",
});

}  // namespace
}  // namespace texc::schedule
