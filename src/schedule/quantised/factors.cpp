#include "schedule/quantised/factors.h"

#include <array>
#include <cmath>
#include <numeric>
#include <unordered_set>

#include "ir/simplify.h"
#include "ir/walk.h"
#include "schedule/axis_ranges.h"
#include "schedule/cost.h"
#include "schedule/guarded.h"
#include "schedule/primitives/new_nests.h"
#include "schedule/safe_reads.h"

namespace texc::schedule {

using namespace ir;

namespace {

constexpr double greatest_narrow = 65535;
/// How many stages the factors of one sum may be followed through, and how large each may be.
constexpr int most_stages = 32;
constexpr int most_instructions = 24;
/// Behind so many stages, a tensor is taken for a model's activations, and is not followed to its
/// inputs.
constexpr std::size_t most_constant_stages = 128;
/// An unpacked integer reads its low bits, its high bits, its zero point and a table.
constexpr std::size_t most_unpacked_loads = 4;

bool checks_indices(const Expr& e) { return e->needs_guard && !collect({e}, Op::Bounded).empty(); }

class Factoriser {
 public:
  Factoriser(const Plan& plan, const Nest& nest, Simplifier& simplifier)
      : plan_(plan), nest_(nest), simplifier_(simplifier) {}

  Factors of_floats(const Expr& e) {
    if (const Expr whole = as_integer(e); whole.defined() && !is_const(whole)) return {{whole}, {}};
    Factors factors;
    if (e->op == Op::Mul) {
      factors = of_floats(e->operands[0]);
      const auto [integers, floats] = of_floats(e->operands[1]);
      std::ranges::copy(integers, std::back_inserter(factors.integers));
      std::ranges::copy(floats, std::back_inserter(factors.floats));
    } else if (e->op == Op::Opaque) {
      factors = of_floats(e->operands[0]);
    } else if (e->op == Op::Select && is_const(e->operands[2]) && e->operands[2]->value == 0) {
      factors = padded(e->operands[0], of_floats(e->operands[1]));
    } else if (const Expr value = stored_value(e); value.defined()) {
      factors = of_floats(value);
      const auto is_scale = [&](const Expr& x) { return period_along(x, innermost()) != 1; };
      if (!std::ranges::all_of(factors.floats, is_scale)) factors = {};
    }
    return factors.integers.empty() ? Factors{{}, {e}} : factors;
  }

  Factors of_integers(const Expr& e) {
    const Expr term = without_widening(e);
    // A product of the sum's own type may wrap, as the sum may.
    if (term->op != Op::Mul || (term.dtype() != e.dtype() && !never_wraps(plan_, term))) return {};
    Factors factors{{narrow(term->operands[0]), narrow(term->operands[1])}, {}};
    return std::ranges::all_of(factors.integers, &Expr::defined) ? factors : Factors();
  }

 private:
  Expr innermost() const {
    const auto found = std::find_if(nest_.reduce_axes.rbegin(), nest_.reduce_axes.rend() - 1,
                                    [](const Axis& axis) { return !is_const(axis.hi(), 1); });
    return *found;
  }

  Expr without_widening(const Expr& e) const {
    const bool keeps_value = e->op == Op::Cast && is_integer(e->operands[0].dtype()) &&
                             size_of(e->operands[0].dtype()) < size_of(e.dtype()) &&
                             never_wraps(plan_, e);
    return keeps_value ? without_widening(e->operands[0]) : e;
  }

  /// What a load gives, if a small map has computed it.
  Expr stored_value(const Expr& load) {
    const std::optional<NestId> producer =
        load->op == Op::Load ? plan_.producer(buffer_of(load)) : std::nullopt;
    if (!producer || ++stages_ > most_stages) return {};
    const Nest& map = plan_[*producer];
    if (!map.is<Map>() || map.is_pinned || map.is_in_step || map.values.size() > 1 ||
        !is_const(map.condition, 1) || instruction_count(map.values) > most_instructions ||
        !obstacle_to_rewriting(map).empty() || checks_indices(map.values.front()))
      return {};
    const Expr& value = map.values.front();
    return simplifier_(substitute(load->needs_guard ? under_guard(value) : value,
                                  ir::bind(map.axis_variables(), load->operands)));
  }

  /// An integer with the stages that unpack it in place of their loads. One that narrows what it
  /// reads, as requantising does, or that combines many elements, as a filter does, is better
  /// stored.
  Expr unpacked(const Expr& e) {
    if (e->op != Op::Load) return e->is_index ? e : map_unpacked(e);
    const Expr value = is_integer(e.dtype()) ? stored_value(e) : Expr();
    if (!value.defined() || value->is_index) return e;
    const auto is_wider = [&](const Expr& load) {
      return is_float(load.dtype()) || size_of(load.dtype()) > size_of(e.dtype());
    };
    const std::vector<Expr> loads = collect({value}, Op::Load);
    return loads.size() > most_unpacked_loads || std::ranges::any_of(loads, is_wider)
               ? e
               : unpacked(value);
  }

  Expr map_unpacked(const Expr& e) {
    if (const auto known = unpacked_.find(e); known != unpacked_.end()) return known->second;
    Expr result = map_operands(e, [&](const Expr& operand) { return unpacked(operand); });
    return unpacked_[e] = std::move(result);
  }

  Expr narrow(const Expr& integer) {
    if (value_range(plan_, integer).magnitude() > greatest_narrow) return {};
    return cast(unpacked(integer), Int32);
  }

  /// The narrow integer that a float is, if it is one.
  Expr as_integer(const Expr& e) {
    if (is_const(e)) {
      const double number = e->float_value();
      const bool is_whole = number == std::trunc(number) && std::abs(number) <= greatest_narrow;
      return is_whole ? make_const(Int32, std::llround(number)) : Expr();
    }
    if (e->op == Op::Cast && is_integer(e->operands[0].dtype())) return narrow(e->operands[0]);
    if (e->op != Op::Sub && e->op != Op::Add) return {};
    // It is a level and its zero point, and not a chain of residual sums.
    const auto side = [&](const Expr& x) {
      const Expr stored = stored_value(x);
      const Expr& value = stored.defined() ? stored : x;
      return value->op == Op::Sub || value->op == Op::Add ? Expr() : as_integer(value);
    };
    const Expr a = side(e->operands[0]);
    const Expr b = a.defined() ? side(e->operands[1]) : Expr();
    return b.defined() ? narrow(make(e->op, Int32, {a, b})) : Expr();
  }

  /// Where a quantised value is padded with 0, its integer is.
  Factors padded(const Expr& is_inside, Factors factors) const {
    if (factors.integers.size() != 1) return {};
    factors.integers[0] = select(is_inside, factors.integers[0], make_const(Int32, 0));
    for (Expr& scale : factors.floats) {
      // What the select hides may be NaN, unless it is the same as what it shows.
      const auto decides = [&](const Expr& axis) { return uses(is_inside, axis); };
      if (is_inside->reads_memory || std::ranges::any_of(free_variables(scale), decides)) return {};
      scale = without_guards(plan_, axes_used(nest_, {scale}), scale);
    }
    return factors;
  }

  const Plan& plan_;
  const Nest& nest_;
  Simplifier& simplifier_;
  Substitution unpacked_;
  int stages_ = 0;
};

/// `{level, zero}`, both `int32`.
std::pair<Expr, Expr> without_zero(const Plan& plan, const Expr& e,
                                   const std::function<bool(const Expr&)>& may_be_zero_point) {
  const std::vector<Expr>& in = e->operands;
  if (e->op == Op::Cast && is_integer(in[0].dtype()) && never_wraps(plan, e))
    return without_zero(plan, in[0], may_be_zero_point);
  if ((e->op == Op::Sub || e->op == Op::Add) && may_be_zero_point(in[1]) && never_wraps(plan, e)) {
    const auto [level, zero] = without_zero(plan, in[0], may_be_zero_point);
    const Expr more = e->op == Op::Sub ? cast(in[1], Int32) : -cast(in[1], Int32);
    return {level, simplify(is_const(zero, 0) ? more : zero + more)};
  }
  if (e->op == Op::Select && is_const(in[2], 0)) {
    const auto [level, guarded] = without_zero(plan, in[1], may_be_zero_point);
    const Expr zero = without_guards(plan, {}, guarded);
    return {select(in[0], level, zero), zero};
  }
  return {cast(e, Int32), make_const(Int32, 0)};
}

}  // namespace

Factors factors_of(const Plan& plan, const Nest& nest) {
  const auto is_plain = [](const Axis& axis) {
    return has_fixed_range(axis) && is_const(axis.lo(), 0);
  };
  if (!nest.is_sum() || nest.reduce_axes.empty() || !obstacle_to_sharing_work(nest).empty() ||
      !std::ranges::all_of(nest.reduce_axes, is_plain) || checks_indices(nest.operands.front()))
    return {};
  Simplifier simplifier;
  Simplifier::Scope scope(simplifier);
  for (const Axis& axis : axes_used(nest, {nest.operands.front(), nest.where}))
    scope.assume_range(axis, axis.lo(), axis.hi());
  const Expr term = simplifier(nest.operands.front());
  // Parts may be shared, so that following each path of a deep term would never end.
  if (term->depth > most_instructions || !is_const(simplifier(nest.where), 1)) return {};
  Factoriser factoriser(plan, nest, simplifier);
  const Factors factors =
      is_float(term.dtype()) ? factoriser.of_floats(term) : factoriser.of_integers(term);
  if (factors.integers.empty()) return {};
  return {simplifier(factors.integers), simplifier(factors.floats)};
}

std::int64_t period_along(const Expr& e, const Expr& axis) {
  std::int64_t period = 0;
  const Expr rest = rewrite(e, [&](const Expr& x) {
    if (x->op != Op::FloorDiv || !x->operands[0].same_as(axis) || !is_const(x->operands[1]))
      return x;
    period = std::gcd(period, x->operands[1]->value);
    return make_index(0);
  });
  return uses(rest, axis) ? 1 : period;
}

bool reads_only_constants(const Plan& plan, const Expr& e) {
  std::unordered_set<NestId> seen;
  for (std::vector<Expr> pending = collect({e}, Op::Load); !pending.empty();) {
    const BufferPtr buffer = buffer_of(pending.back());
    pending.pop_back();
    const std::optional<NestId> producer = plan.producer(buffer);
    if (!producer && std::ranges::count(plan.parameters.constants, buffer) > 0) continue;
    if (!producer || !(plan[*producer].is<Map>() || plan[*producer].reduces()) ||
        seen.size() > most_constant_stages)
      return false;
    if (seen.insert(*producer).second)
      std::ranges::copy(plan.loads(*producer), std::back_inserter(pending));
  }
  std::vector<Expr> all{e};
  for (const NestId id : seen) std::ranges::copy(plan[id].expressions(), std::back_inserter(all));
  return std::ranges::none_of(collect(all, Op::Var), is_size);
}

std::optional<Levels> levels_within(const Plan& plan, const Expr& factor, const ValueRange& room,
                                    const std::function<bool(const Expr&)>& may_be_zero_point) {
  const auto [level, zero] = without_zero(plan, factor, may_be_zero_point);
  const std::array<Levels, 2> forms{{{factor, make_const(Int32, 0), value_range(plan, factor)},
                                     {level, zero, value_range(plan, level)}}};
  for (const Levels& form : forms) {
    if (room.contains(form.range)) return form;
  }
  for (const Levels& form : forms) {
    if (form.range.width() > room.width()) continue;
    const Expr shift = make_const(Int32, std::llround(room.lowest - form.range.lowest));
    return Levels{form.level + shift,
                  simplify(form.zero + shift),
                  {room.lowest, room.lowest + form.range.width()}};
  }
  return std::nullopt;
}

Expr multiplied(const std::vector<Expr>& factors, DType dtype) {
  if (factors.empty()) return make_const(dtype, 1);
  return std::accumulate(factors.begin() + 1, factors.end(), factors.front(), std::multiplies());
}

}  // namespace texc::schedule
