// Attention needs the maximum of a whole row of scores before it can sum any of them:
//
//     M[i] = max(S[i, j], axis=j)
//     Z[i, c] = sum(exp(S[i, j] - M[i]) * V[j, c], axis=j)
//
// It can use the maximum so far instead, if it scales its total down whenever that grows. This is a
// recurrence over parts of the row (schedule/steps.h), and each step needs just its part of S:
//
//     M_scores[p, i, w] = S[i, p * 256 + w], or -inf where that is masked
//     M_part[p, i] = max(M_scores[p, i, w], axis=w)
//     M_decay[p, i] = exp(M_earlier[p - 1, i] - maximum(M_earlier[p - 1, i], M_part[p, i]))
//     M_now[p, i] = maximum(M_earlier[p - 1, i], M_part[p, i])
//     M_weights[p, i, w] = exp(M_scores[p, i, w] - M_now[p, i])
//     Z_now[p, i, c] = sum(M_weights[p, i, w] * V[p * 256 + w, c], axis=w)
//                      + Z_earlier[p - 1, i, c] * M_decay[p, i]
//
// M and Z then read the last step. Where the row is cut into several *runs*, each is a recurrence
// of its own, and M and Z combine the last steps of all.

#include <algorithm>

#include "base/diagnostics.h"
#include "ir/interval.h"
#include "ir/linear.h"
#include "schedule/guarded.h"
#include "schedule/primitives/define.h"
#include "schedule/primitives/new_nests.h"
#include "schedule/primitives/primitives.h"
#include "schedule/primitives/softmax_sums.h"
#include "schedule/safe_reads.h"
#include "texc/maths.h"

namespace texc::schedule {

using namespace ir;

namespace {

class OnlineSoftmax {
 public:
  OnlineSoftmax(Plan& plan, NestId id, std::int64_t steps, std::int64_t runs)
      : plan_(plan),
        id_(id),
        peak_(plan[id]),
        row_(peak_.axis_variables()),
        within_(new_axis(peak_, name_of(whole()) + "_within", make_index(steps))),
        part_(new_axis(peak_, name_of(whole()) + "_part",
                       maximum(floordiv(whole().hi() + (steps * runs - 1), steps * runs), 1))),
        key_(part_ * steps + within_),
        has_tail_(!provably_equal(part_.hi() * (steps * runs), whole().hi())) {
    if (runs == 1) return;
    run_ = {new_axis(peak_, name_of(whole()) + "_run", make_index(runs))};
    key_ = run_.front() * (part_.hi() * steps) + key_;
  }

  SoftmaxSteps run(const std::vector<SoftmaxSum>& sums) {
    const Expr has_terms = any_term();
    const Expr scores = add_map(
        "_scores", {within_},
        select(is_live(peak_), under_guard(at_key(peak_, peak_.operands.front())), lowest()));
    Nest greatest = peak_;
    greatest.axes = step_axes(peak_);
    greatest.reduce_axes = {within_};
    greatest.where = true;
    greatest.set_reduction(peak_.combiner, {scores});
    greatest.values = greatest.accumulators;
    const Expr of_part = add(peak_.name + "_part", greatest);

    const BufferPtr earlier = earlier_for(peak_);
    const Expr before = step_before(earlier, peak_, lowest());
    // It comes before the new peak, which can then take the place of the old.
    const Expr decay = add_map("_decay", {}, exp(before - shift_for(maximum(before, of_part))));
    const Expr so_far = add_map("_now", {}, maximum(before, of_part));
    const Expr last_peak = add_member(peak_, row_, earlier, so_far);

    const auto is_coarse = [](const SoftmaxSum& sum) {
      return sum.rounds_weight || !sum.has_factor;
    };
    const Mark mark = std::ranges::all_of(sums, is_coarse) &&
                              std::ranges::any_of(sums, &SoftmaxSum::rounds_weight)
                          ? Mark::CoarseExponent
                          : Mark::Nonpositive;
    const Expr exponent = scores - shift_for(so_far);
    const Expr weights =
        add_map("_weights", {within_}, exp(make(Op::Opaque, exponent->type, {exponent}, mark)));

    // The factor is 1, unless the peak has an epilogue, is another run's, or is minus infinity.
    const Expr final_peak = cast(make_load(peak_.results.front(), row_), last_peak.dtype());
    const Expr factor = select(has_terms, exp(last_peak - final_peak), 0);
    for (const SoftmaxSum& sum : sums) {
      Substituter in_sum(ir::bind(row_, sum.row));
      const Expr last = add_sum(sum, in_sum(weights), in_sum(decay));
      finish(sum.id, last * in_sum(factor), [&](Expr total) {
        if (sum.totals.empty()) return total;
        for (const Expr& divisor : sum.totals)
          total = total * (1 / with_safe_reads(plan_, plan_[sum.id].axes, divisor));
        return select(in_sum(has_terms), total, 0);
      });
    }
    finish(id_, last_peak, std::identity());
    return {add_loop(), plan_.producer(buffer_of(scores)).value()};
  }

 private:
  const Axis& whole() const { return peak_.reduce_axes.front(); }
  Expr lowest() const { return min_value(peak_.operands.front().dtype()); }
  Recurrence& recurrence() { return std::get<Recurrence>(loop_.kind); }

  /// The peak so far, or 0 while all scores are minus infinity.
  Expr shift_for(const Expr& so_far) const { return select(so_far == lowest(), 0, so_far); }

  std::vector<Axis> step_axes(const Nest& nest) const {
    std::vector<Axis> axes{part_};
    axes.insert(axes.end(), run_.begin(), run_.end());
    axes.insert(axes.end(), nest.axes.begin(), nest.axes.end());
    return axes;
  }
  Expr in_step(const BufferPtr& buffer, const Nest& nest, const Expr& part, Mark mark) const {
    const std::vector<Axis> axes = step_axes(nest);
    std::vector<Expr> index(axes.begin(), axes.end());
    index.front() = simplify(part);
    return make_load(buffer, std::move(index), mark);
  }
  Expr step_before(const BufferPtr& earlier, const Nest& nest, const Expr& start) const {
    return select(part_ > 0, in_step(earlier, nest, part_ - 1, Mark::Guarded), start);
  }
  BufferPtr earlier_for(const Nest& nest) {
    return plan_.add_scratch(nest.name + "_earlier", lowest().dtype(), step_axes(nest));
  }

  Expr at_key(const Nest& nest, const Expr& e) const {
    return substitute(e, {{nest.reduce_axes.front(), key_}});
  }
  Expr is_live(const Nest& nest) const {
    return conjunction({has_tail_ ? key_ < whole().hi() : Expr(true), at_key(nest, nest.where)});
  }

  /// Returns the new nest's element at the axes that it has been given.
  Expr add(const std::string& name, const Nest& nest, std::optional<NestId> reader = {}) {
    const NestId id = add_producer(plan_, reader.value_or(id_), name, nest);
    const auto is_state = [&](const Expr& load) {
      return buffer_of(load)->kind == Buffer::Kind::Scratch && !plan_.producer(buffer_of(load));
    };
    plan_[id].is_in_step |= std::ranges::any_of(plan_.loads(id), is_state);
    return make_load(plan_[id].results.front(), nest.axis_variables());
  }
  Expr add_map(const std::string& suffix, const std::vector<Axis>& last_axes, const Expr& value) {
    Nest map;
    map.axes = step_axes(peak_);
    map.axes.insert(map.axes.end(), last_axes.begin(), last_axes.end());
    map.values = {value};
    return add(peak_.name + suffix, map);
  }

  /// Whether a row has any term. Without one its sums are 0, whatever the peak.
  Expr any_term() {
    Expr first = whole().lo();
    Expr end = whole().hi();
    bool is_range = true;
    for (const Expr& condition : conjuncts(peak_.where)) {
      const std::optional<Boundary> boundary = boundary_of(condition, whole());
      is_range &= boundary.has_value();
      if (boundary && boundary->holds_before) end = minimum(end, boundary->step);
      if (boundary && !boundary->holds_before) first = maximum(first, boundary->step);
    }
    Simplifier simplifier;
    Simplifier::Scope scope(simplifier);
    for (const Axis& axis : peak_.axes) scope.assume_range(axis, axis.lo(), axis.hi());
    if (is_range) return simplifier(first < end);

    Nest any_of = peak_;
    any_of.set_reduction(peak_.combiner, {constant(1, lowest().dtype())});
    any_of.values = {any_of.accumulators.front() > 0};
    any_of.axes = axes_used(peak_, {peak_.where});
    std::erase_if(any_of.axes, [&](const Axis& axis) { return axis.same_as(whole()); });
    return add(peak_.name + "_has_terms", any_of);
  }

  /// Makes a state of `present`. Returns its last step, in the axes of `own` and of the runs.
  Expr add_member(const Nest& own, const std::vector<Expr>& row, const BufferPtr& earlier,
                  const Expr& present) {
    Recurrence::Member member{earlier, buffer_of(present), {0}};
    if (!run_.empty()) member.dimensions.emplace_back(1);
    for (const Expr& index : row)
      member.dimensions.emplace_back(position(own.axis_variables(), index) + 1 + run_.size());
    recurrence().members.push_back(std::move(member));
    loop_.results.push_back(
        plan_.add_scratch(own.name + "_running", present.dtype(), step_axes(own)));
    Expr last = in_step(loop_.results.back(), own, part_.hi() - 1, Mark::Unmarked);
    if (run_.empty()) return last;
    Nest copy;
    copy.axes = step_axes(own);
    copy.axes.erase(copy.axes.begin());
    copy.values = {last};
    return add_and_load(plan_, id_, own.name + "_runs", std::move(copy));
  }

  Expr add_sum(const SoftmaxSum& sum, const Expr& weights, const Expr& decay) {
    const Nest own = plan_[sum.id];
    const BufferPtr earlier = earlier_for(own);
    Nest nest = own;
    nest.axes = step_axes(own);
    nest.reduce_axes = {within_};
    // A masked weight is 0, but its factor may be NaN, or not exist.
    nest.where = sum.has_factor ? is_live(own) : Expr(true);
    nest.set_reduction(own.combiner, {substitute(at_key(own, sum.term), {{sum.weight, weights}})});
    const Expr zero = make_float(decay.dtype(), 0);
    nest.values = {nest.accumulators.front() + step_before(earlier, own, zero) * decay};
    return add_member(own, sum.row, earlier, add(own.name + "_now", nest, sum.id));
  }

  /// Leaves a reduction with `scaled` of the one run's result, or of its own over those of all.
  template <typename Scale>
  void finish(NestId id, const Expr& of_run, Scale scaled) {
    const std::vector<Expr> read = plan_.loads(id);
    Nest& nest = plan_[id];
    if (run_.empty()) {
      replace_reduction(plan_, id, {scaled(of_run)});
    } else {
      const Axis run = new_axis(nest, name_of(run_.front()), run_.front().hi());
      const Expr total = nest.accumulators.front();
      nest.reduce_axes = {run};
      nest.where = true;
      nest.operands = {substitute(of_run, {{run_.front(), run}})};
      nest.values = Substituter(Substitution{{total, scaled(total)}})(nest.values);
      nest.reset_loops();
      plan_.redefined(id);
    }
    for (const Expr& load : read) {
      const std::optional<NestId> producer = plan_.producer(buffer_of(load));
      if (producer && plan_[*producer].is<Map>() && *producer != id_)
        remove_if_unread(plan_, *producer);
    }
  }

  NestId add_loop() {
    loop_.name = plan_.claim_name(peak_.name + "_steps");
    loop_.location = peak_.location;
    Substitution own_axes;
    for (const Axis& each : step_axes(peak_))
      own_axes[each] = loop_.axes.emplace_back(axis(each.hi(), name_of(each)));
    Simplifier simplifier;
    for (const Expr& condition : conjuncts(is_live(peak_))) {
      const Expr never = holds_throughout(simplifier(!condition), {within_}, simplifier);
      if (never.defined())
        recurrence().has_work.push_back(substitute(simplifier(!never), own_axes));
    }
    loop_.is_pinned = true;
    loop_.reset_loops();
    const NestId made = plan_.add(std::move(loop_), id_);
    plan_.restore_order();
    return made;
  }

  Plan& plan_;
  NestId id_;
  Nest peak_;  ///< As it was.
  std::vector<Expr> row_;
  Axis within_;
  Axis part_;
  std::vector<Axis> run_;  ///< Empty if there is one.
  Expr key_;
  bool has_tail_;
  Nest loop_{.kind = Recurrence{}};
};

}  // namespace

SoftmaxSteps online_softmax(Plan& plan, NestId id, std::int64_t steps, OptionalCount runs) {
  const std::vector<SoftmaxSum> sums = softmax_sums(plan, id);
  if (sums.empty()) {
    fail(
        "cannot make a running maximum of {0}: it must be an unscheduled maximum of x along an "
        "axis, infinite where x is, along which other stages sum multiples of exp(x - {0})",
        plan[id].name);
  }
  return OnlineSoftmax(plan, id, steps, runs.value).run(sums);
}

namespace {

const Definition<online_softmax> online_softmax_directive({
    .name = "online_softmax",
    .parameters = {"stage", "steps", "runs?"},
    .example = "online_softmax M 256 [4]",
    .summary = "Makes attention a recurrence over `steps` keys at a time, in `runs` side by side.",
});

}  // namespace
}  // namespace texc::schedule
