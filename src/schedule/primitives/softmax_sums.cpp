#include "schedule/primitives/softmax_sums.h"

#include <algorithm>

#include "base/half.h"
#include "ir/math_function.h"
#include "ir/simplify.h"
#include "schedule/axis_ranges.h"
#include "schedule/primitives/new_nests.h"
#include "schedule/primitives/primitives.h"
#include "texc/maths.h"

namespace texc::schedule {

using namespace ir;

namespace {

/// The exponentials, their shares of the total and a conversion may each be a stage.
constexpr int most_maps_between = 3;

Expr transparent(const Expr& e) {
  return rewrite(e, [](const Expr& x) {
    return x->op == Op::Opaque && is_float(x.dtype()) ? x->operands[0] : x;
  });
}

/// Whether an epilogue is infinite where the maximum is. A row with an infinite score then sums to
/// NaN, as it does under a running maximum; a finite shift would give infinity.
bool keeps_infinity(const Expr& epilogue, const Expr& maximum) {
  const std::vector<Expr>& in = epilogue->operands;
  const auto keeps = [&](const Expr& e) { return keeps_infinity(e, maximum); };
  if (!is_float(epilogue.dtype())) return false;
  switch (epilogue->op) {
    case Op::Cast:
    case Op::Opaque:
    case Op::Max: return std::ranges::any_of(in, keeps);
    case Op::Select: {
      const Expr lowest = min_value(epilogue.dtype());
      if (in[0].same_as(in[2] == lowest)) return keeps(in[2]);
      return (in[0].same_as(in[1] != lowest) || in[0].same_as(in[1] > lowest)) && keeps(in[1]);
    }
    default: return epilogue.same_as(maximum);
  }
}

class Matcher {
 public:
  Matcher(const Plan& plan, NestId id, NestId peak)
      : plan_(plan), nest_(plan[id]), peak_id_(peak), peak_(plan[peak]), sum_{id} {}

  std::optional<SoftmaxSum> run() {
    if (!nest_.is_sum() || nest_.is_pinned || nest_.reduce_axes.size() != 1 ||
        nest_.phase != peak_.phase ||
        nest_.operands.front().dtype() != peak_.operands.front().dtype() ||
        !obstacle_to_sharing_work(nest_).empty())
      return std::nullopt;
    sum_.weight = make_variable("weight", Variable::Kind::Value, peak_.operands.front()->type);
    sum_.term = in_weight(nest_.operands.front(), most_maps_between);
    return sum_.term.defined() && has_rows_of_peak() ? std::optional(sum_) : std::nullopt;
  }

 private:
  const Axis& along() const { return nest_.reduce_axes.front(); }

  bool needs_peak(const Expr& e) const { return needs_results_of(plan_, {e}, peak_id_); }

  /// `e` as a multiple of the weight, without its division by the total. Not defined if it is none.
  Expr in_weight(const Expr& e, int maps) {
    const std::vector<Expr>& in = e->operands;
    if (!is_float(e.dtype())) return {};
    const auto through = [&](std::size_t i) {
      std::vector<Expr> operands = in;
      operands[i] = in_weight(in[i], maps);
      return operands[i].defined() ? with_operands(e, std::move(operands)) : Expr();
    };
    switch (e->op) {
      case Op::Math: return math_function(e) == MathFunction::Exp ? weight_for(e) : Expr();
      case Op::Opaque: return in_weight(in[0], maps);
      case Op::Load: return maps > 0 ? in_map(e, maps - 1) : Expr();
      case Op::Cast: {
        const bool had_factor = std::exchange(sum_.has_factor, false);
        Expr converted = through(0);
        // Without that division, a weight is still at most 1, but a multiple of it could overflow.
        const bool narrows = size_of(e.dtype()) < size_of(in[0].dtype());
        if (narrows && sum_.has_factor) return {};
        sum_.has_factor |= had_factor;
        sum_.rounds_weight |= narrows && is_half(e.dtype());
        return converted;
      }
      case Op::Div:
        if (e->value != Mark::ShareOfTotal || uses(in[1], along()) || in[1]->needs_guard) return {};
        sum_.totals.push_back(in[1]);
        return in_weight(in[0], maps);
      case Op::Mul: {
        const bool is_first = needs_peak(in[0]);
        if (needs_peak(in[is_first ? 1 : 0])) return {};
        sum_.has_factor = true;
        return through(is_first ? 0 : 1);
      }
      default: return {};
    }
  }

  Expr in_map(const Expr& load, int maps) {
    const std::optional<NestId> producer = plan_.producer(buffer_of(load));
    if (!producer || load->needs_guard) return {};
    const Nest& map = plan_[*producer];
    if (!map.is<Map>() || map.results.size() > 1 || map.is_pinned || map.is_in_step) return {};
    return in_weight(
        simplify(substitute(map.values.front(), ir::bind(map.axis_variables(), load->operands))),
        maps);
  }

  Expr weight_for(const Expr& exponential) {
    const Expr x = transparent(exponential->operands[0]);
    if (x->op != Op::Sub || x->operands[1]->op != Op::Load ||
        !peak_.writes(buffer_of(x->operands[1])))
      return {};
    score_ = x->operands[0];
    sum_.row = x->operands[1]->operands;
    sum_.rounds_weight |= is_half(x.dtype());
    return cast(sum_.weight, x.dtype());
  }

  /// Whether the sum runs over just the scores of which its peak is the greatest.
  bool has_rows_of_peak() const {
    for (std::size_t d = 0; d < sum_.row.size(); ++d) {
      const int own = position(nest_.axis_variables(), sum_.row[d]);
      if (own < 0 || position(sum_.row, sum_.row[d]) != static_cast<int>(d) ||
          !have_same_range(nest_.axes[own], peak_.axes[d]))
        return false;
    }
    Substitution axes = ir::bind(peak_.axis_variables(), sum_.row);
    axes[peak_.reduce_axes.front()] = along();
    Substituter in_sum(axes);
    Simplifier simplifier;
    const Simplifier::Scope scope(simplifier, simplify(nest_.where));
    const Expr greatest_of = transparent(in_sum(peak_.operands.front()));
    const auto starts_at_0 = [](const Axis& axis) { return is_const(axis.lo(), 0); };
    return have_same_range(along(), peak_.reduce_axes.front()) &&
           std::ranges::all_of(nest_.axes, starts_at_0) &&
           simplify(in_sum(peak_.where)).same_as(simplify(nest_.where)) &&
           simplifier(greatest_of).same_as(simplifier(cast(score_, greatest_of.dtype())));
  }

  const Plan& plan_;
  const Nest& nest_;
  NestId peak_id_;
  const Nest& peak_;
  SoftmaxSum sum_;
  Expr score_;
};

}  // namespace

std::vector<SoftmaxSum> softmax_sums(const Plan& plan, NestId peak) {
  const Nest& nest = plan[peak];
  if (!nest.reduces() || nest.combiner->kind != ReducerKind::Max || nest.results.size() != 1 ||
      nest.reduce_axes.size() != 1 || !is_const(nest.reduce_axes.front().lo(), 0) ||
      !has_fixed_range(nest.reduce_axes.front()) || nest.where->reads_memory || nest.is_pinned ||
      !keeps_infinity(nest.values.front(), nest.accumulators.front()) ||
      !obstacle_to_sharing_work(nest).empty())
    return {};
  std::set<NestId> near{peak};
  for (int maps = 0; maps <= most_maps_between; ++maps) {
    for (const NestId id : std::set(near)) {
      if (id != peak && !plan[id].is<Map>()) continue;
      for (const NestId reader : plan.readers(id)) near.insert(reader);
    }
  }
  std::vector<SoftmaxSum> sums;
  for (const NestId id : near) {
    if (std::optional<SoftmaxSum> sum = Matcher(plan, id, peak).run()) sums.push_back(*sum);
  }
  // A product comes last, and need not keep its weights for another sum.
  std::ranges::stable_sort(sums, {}, &SoftmaxSum::has_factor);
  return sums;
}

std::vector<NestId> sums_under_peak(const Plan& plan, NestId id) {
  std::vector<NestId> nests;
  for (const SoftmaxSum& sum : softmax_sums(plan, id)) nests.push_back(sum.id);
  return nests;
}

}  // namespace texc::schedule
