// Attention needs the maximum of a whole row of scores before it can sum any of them:
//
//     M[i] = max(S[i, j], axis=j)
//     Z[i, c] = sum(exp(S[i, j] - M[i]) * V[j, c], axis=j)
//
// It can use the maximum so far instead, if it scales its total down whenever that grows. This is a
// recurrence over parts of the row (schedule/steps.h), and each step needs just its part of S:
//
//     M_now[p, i] = maximum(M_earlier[p - 1, i], max(S[i, p * 256 + w], axis=w))
//     M_decay[p, i] = exp(M_earlier[p - 1, i] - M_now[p, i])
//     Z_now[p, i, c] = Z_earlier[p - 1, i, c] * M_decay[p, i]
//                      + sum(exp(S[i, p * 256 + w] - M_now[p, i]) * V[p * 256 + w, c], axis=w)
//
// M and Z then read the last step. The exponentials may be a stage of their own.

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

/// `x - peak[row]`, if `e` is the exponential of that.
Expr exponent_in(const Expr& e, const Nest& peak) {
  if (e->op != Op::Math || math_function(e) != MathFunction::Exp) return {};
  const Expr& x = e->operands[0]->op == Op::Opaque ? e->operands[0]->operands[0] : e->operands[0];
  const bool is_shifted =
      x->op == Op::Sub && x->operands[1]->op == Op::Load && peak.writes(buffer_of(x->operands[1]));
  return is_shifted ? x : Expr();
}

/// A sum whose terms are multiples of the exponentials.
struct Sum {
  NestId id;
  std::vector<Expr> row;  ///< Its axes that stand for those of the peak.
  /// Where the exponentials are stored, that map and its axis along a row.
  std::optional<LoopId> stored;
};

std::optional<Sum> sum_under(const Plan& plan, NestId id, NestId peak_id) {
  const Nest& nest = plan[id];
  const Nest& peak = plan[peak_id];
  if (!nest.reduces() || nest.combiner->kind != ReducerKind::Sum || nest.is_pinned ||
      nest.reduce_axes.size() != 1 || nest.phase != peak.phase ||
      !obstacle_to_sharing_work(nest).empty())
    return std::nullopt;
  const Axis& along = nest.reduce_axes.front();
  const Expr& term = nest.operands.front();
  const auto needs_peak = [&](const Expr& e) {
    return std::ranges::any_of(collect({e}, Op::Load), [&](const Expr& load) {
      const std::optional<NestId> producer = plan.producer(buffer_of(load));
      return producer && (*producer == peak_id || depends_on(plan, *producer, peak_id));
    });
  };
  Expr factor = term;
  if (term->op == Op::Mul) {
    const bool is_first = needs_peak(term->operands[0]);
    if (needs_peak(term->operands[is_first ? 1 : 0])) return std::nullopt;
    factor = term->operands[is_first ? 0 : 1];
  }

  Sum sum{id, {}, {}};
  if (const auto map = factor->op == Op::Load ? plan.producer(buffer_of(factor)) : std::nullopt) {
    const Nest& own = plan[*map];
    const int d = position(factor->operands, along);
    if (d < 0 || !own.is<Map>() || own.results.size() > 1 || own.is_output() || own.is_pinned ||
        !obstacle_to_sharing_work(own).empty())
      return std::nullopt;
    sum.stored = LoopId{*map, own.axes[d]};
    factor = substitute(own.values.front(), ir::bind(own.axis_variables(), factor->operands));
  }
  const Expr exponent = exponent_in(factor, peak);
  if (!exponent.defined()) return std::nullopt;
  sum.row = exponent->operands[1]->operands;

  const auto same_range = [](const Axis& a, const Axis& b) {
    return a.lo().same_as(b.lo()) && a.hi().same_as(b.hi());
  };
  for (std::size_t d = 0; d < sum.row.size(); ++d) {
    const int own = position(nest.axis_variables(), sum.row[d]);
    if (own < 0 || position(sum.row, sum.row[d]) != static_cast<int>(d) ||
        !same_range(nest.axes[own], peak.axes[d]))
      return std::nullopt;
  }
  Substitution axes = ir::bind(peak.axis_variables(), sum.row);
  axes[peak.reduce_axes.front()] = along;
  Substituter in_sum(axes);
  Simplifier simplifier;
  const Simplifier::Scope scope(simplifier, simplify(nest.where));
  const auto starts_at_0 = [](const Axis& axis) { return is_const(axis.lo(), 0); };
  const bool suits =
      same_range(along, peak.reduce_axes.front()) && std::ranges::all_of(nest.axes, starts_at_0) &&
      simplify(in_sum(peak.where)).same_as(simplify(nest.where)) &&
      simplifier(in_sum(peak.operands.front())).same_as(simplifier(exponent->operands[0]));
  return suits ? std::optional(sum) : std::nullopt;
}

/// A map of exponentials changes its values, so all its readers must be such sums, or none counts.
std::vector<Sum> sums_under(const Plan& plan, NestId id) {
  const Nest& peak = plan[id];
  if (!peak.reduces() || peak.combiner->kind != ReducerKind::Max || peak.results.size() != 1 ||
      peak.reduce_axes.size() != 1 || !is_const(peak.reduce_axes.front().lo(), 0) ||
      !has_fixed_range(peak.reduce_axes.front()) || peak.where->reads_memory || peak.is_pinned ||
      peak.values.front().dtype() != peak.operands.front().dtype() ||
      !obstacle_to_sharing_work(peak).empty())
    return {};
  std::vector<Sum> sums;
  for (const NestId reader : plan.readers(id)) {
    const std::vector<NestId> tried =
        plan[reader].is<Map>() ? plan.readers(reader) : std::vector{reader};
    std::vector<Sum> found;
    for (const NestId each : tried) {
      const std::optional<Sum> sum = sum_under(plan, each, id);
      if (sum && (sum->stored ? sum->stored->nest : each) == reader) found.push_back(*sum);
    }
    if (found.size() == tried.size()) sums.insert(sums.end(), found.begin(), found.end());
  }
  return sums;
}

class OnlineSoftmax {
 public:
  OnlineSoftmax(Plan& plan, NestId id, std::int64_t steps)
      : plan_(plan),
        id_(id),
        peak_(plan[id]),
        steps_(steps),
        part_(new_axis(peak_, name_of(whole()) + "_part",
                       maximum(floordiv(whole().hi() + (steps - 1), steps), 1))) {}

  NestId run(const std::vector<Sum>& sums) {
    const std::vector<Expr> row = peak_.axis_variables();
    const Expr last_peak = add_member(id_, row, [&](const Expr& own, const Expr& before) {
      return maximum(select(part_ > 0, before, -infinity()), own);
    });
    const Expr before =
        make_load(members().front().earlier, in_part(part_ - 1, row), Mark::Guarded);
    Nest decay;
    decay.axes = axes_in_parts(peak_);
    decay.values = {select(part_ > 0, exp(before - shift(part_, row)), 0)};
    const BufferPtr decays = plan_[add_to_step(id_, peak_.name + "_decay", decay)].results.front();
    const Expr has_terms = any_term();

    for (const Sum& sum : sums) {
      if (sum.stored) shift_exponentials(*sum.stored);
      const Expr total = add_member(sum.id, sum.row, [&](const Expr& own, const Expr& earlier) {
        return own + select(part_ > 0, earlier * make_load(decays, in_part(part_, sum.row)), 0);
      });
      // The factor is 1, unless the peak has an epilogue or is minus infinity.
      const Expr factor = select(has_terms, exp(last_peak - make_load(peak_.results[0], row)), 1);
      take_totals_from(plan_, sum.id, {total * substitute(factor, ir::bind(row, sum.row))});
    }
    take_totals_from(plan_, id_, {last_peak});

    loop_.name = plan_.claim_name(peak_.name + "_steps");
    loop_.location = peak_.location;
    for (const Axis& each : axes_in_parts(peak_))
      loop_.axes.push_back(axis(each.hi(), name_of(each)));
    loop_.is_pinned = true;
    loop_.reset_loops();
    const NestId made = plan_.add(std::move(loop_), id_);
    plan_.restore_order();
    return made;
  }

 private:
  const Axis& whole() const { return peak_.reduce_axes.front(); }
  Expr infinity() const { return max_value(peak_.operands.front().dtype()); }
  std::vector<Recurrence::Member>& members() { return std::get<Recurrence>(loop_.kind).members; }

  static std::vector<Expr> in_part(const Expr& part, std::vector<Expr> index) {
    index.insert(index.begin(), simplify(part));
    return index;
  }

  std::vector<Axis> axes_in_parts(const Nest& nest) const {
    std::vector<Axis> axes = nest.axes;
    axes.insert(axes.begin(), part_);
    return axes;
  }

  /// The peak so far, or 0 while all scores are minus infinity.
  Expr shift(const Expr& part, const std::vector<Expr>& row) {
    const Expr so_far = make_load(members().front().present, in_part(part, row));
    return select(so_far == -infinity(), 0, so_far);
  }

  Expr shifted(const Expr& e, const Expr& part) {
    return rewrite(e, [&](const Expr& x) {
      return x->op == Op::Load && peak_.writes(buffer_of(x)) ? shift(part, x->operands) : x;
    });
  }

  void shift_exponentials(const LoopId& along) {
    Nest& map = plan_[along.nest];
    map.values = {shifted(map.values.front(), floordiv(along.axis, steps_))};
    map.is_in_step = true;
    plan_.redefined(along.nest);
  }

  /// Whether a row has any term. Without one its sums are 0, whatever the peak.
  Expr any_term() {
    if (is_const(peak_.where, 1)) return simplify(whole().hi() > 0);
    Nest any_of = peak_;
    any_of.set_reduction(peak_.combiner, {constant(1, infinity().dtype())});
    any_of.values = {any_of.accumulators.front() > 0};
    any_of.axes = axes_used(peak_, {peak_.where});
    std::erase_if(any_of.axes, [&](const Axis& axis) { return axis.same_as(whole()); });
    const NestId id = add_producer(plan_, id_, peak_.name + "_has_terms", any_of);
    return make_load(plan_[id].results.front(), any_of.axis_variables());
  }

  NestId add_to_step(NestId reader, const std::string& name, Nest nest) {
    const NestId id = add_producer(plan_, reader, name, std::move(nest));
    plan_[id].is_in_step = true;
    return id;
  }

  /// Makes a state of a reduction. `next` takes the result over one part, and the state before it.
  /// Returns the last step's element, in the reduction's own axes.
  template <typename Next>
  Expr add_member(NestId id, const std::vector<Expr>& row, Next next) {
    const Nest own = plan_[id];
    const Axis& along = own.reduce_axes.front();
    const Axis within = new_axis(own, name_of(along) + "_within", make_index(steps_));
    Substituter in_step({{along, part_ * steps_ + within}});
    const bool has_tail = !provably_equal(part_.hi() * steps_, along.hi());
    const Expr term = id == id_ ? own.operands.front() : shifted(own.operands.front(), part_);

    Nest nest = own;
    nest.axes = axes_in_parts(own);
    nest.reduce_axes = {within};
    nest.where = in_step(conjunction({has_tail ? along < along.hi() : Expr(true), own.where}));
    nest.set_reduction(own.combiner, {in_step(term)});
    const BufferPtr earlier = plan_.add_scratch(own.name + "_earlier", term.dtype(), nest.axes);
    nest.values = {
        next(nest.accumulators.front(),
             make_load(earlier, in_part(part_ - 1, own.axis_variables()), Mark::Guarded))};
    const NestId made = add_to_step(id, own.name + "_now", nest);

    Recurrence::Member& member =
        members().emplace_back(Recurrence::Member{earlier, plan_[made].results.front(), {0}});
    for (const Expr& index : row)
      member.dimensions.emplace_back(position(own.axis_variables(), index) + 1);
    loop_.results.push_back(plan_.add_scratch(own.name + "_running", term.dtype(), nest.axes));
    return make_load(loop_.results.back(), in_part(part_.hi() - 1, own.axis_variables()));
  }

  Plan& plan_;
  NestId id_;
  Nest peak_;  ///< As it was.
  std::int64_t steps_;
  Axis part_;
  Nest loop_{.kind = Recurrence{}};
};

}  // namespace

std::vector<NestId> sums_under_peak(const Plan& plan, NestId id) {
  std::vector<NestId> nests;
  for (const Sum& sum : sums_under(plan, id)) nests.push_back(sum.id);
  return nests;
}

NestId online_softmax(Plan& plan, NestId id, std::int64_t steps) {
  const std::vector<Sum> sums = sums_under(plan, id);
  if (sums.empty()) {
    fail(
        "cannot make a running maximum of {0}: it must be an unscheduled maximum of x along an "
        "axis, along which other stages sum multiples of exp(x - {0})",
        plan[id].name);
  }
  return OnlineSoftmax(plan, id, steps).run(sums);
}

namespace {

const Definition<online_softmax> online_softmax_directive({
    .name = "online_softmax",
    .parameters = {"stage", "steps"},
    .example = "online_softmax M 256",
    .summary = "Makes attention a recurrence over `steps` keys at a time, given its maximum.",
});

}  // namespace
}  // namespace texc::schedule
