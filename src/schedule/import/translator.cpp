#include "schedule/import/translator.h"

#include <algorithm>
#include <ranges>

#include "base/diagnostics.h"
#include "ir/interval.h"
#include "ir/presence.h"
#include "schedule/axis_ranges.h"

namespace texc::schedule {

using namespace ir;

namespace {

/// A subexpression that needs its guards is translated anew under each set of them, which nested
/// selects can make exponential. Real stages take a few thousand steps.
constexpr std::size_t max_steps = 2'000'000;

bool is_state(const Expr& read) { return tensor_of(read).stage()->kind == StageKind::State; }

bool reads_state(const Expr& e) { return std::ranges::any_of(collect({e}, Op::Read), is_state); }

/// Whether interval arithmetic finds exactly the range of an axis. It cannot see through a bound
/// such as `n >> 1`, which is fixed but is no index.
bool is_own_interval(const Axis& axis) {
  return has_fixed_range(axis) && axis.lo()->is_index && axis.hi()->is_index;
}

}  // namespace

Translator::Translator(Plan& plan, const BufferTable& buffers, Nest& nest, const std::string& stage)
    : plan_(plan),
      buffers_(buffers),
      nest_(nest),
      stage_(stage),
      checks_(stage, plan.preconditions) {}

void Translator::add_axis(const Axis& axis, std::vector<Axis>& list, Substitution& renamed) {
  const Expr lo = substitute(axis.lo(), renamed);
  const Expr hi = substitute(axis.hi(), renamed);
  const Expr variable = make_variable(nest_.fresh_axis_name(name_of(axis)), Variable::Kind::Axis);
  const Axis translated(variable, simplify(translate(lo)), simplify(translate(hi)));
  renamed[axis] = variable;
  list.push_back(translated);
  checks_.enter_axis(translated);
  wrapping_.add_axis(translated);
  contexts_.push_back({Axis(variable, with_lifted_loads(lo), with_lifted_loads(hi))});
}

void Translator::enter_guard(const Expr& guard, const Expr& translated) {
  checks_.enter_guard(translated);
  contexts_.push_back({std::nullopt, guard});
}

void Translator::leave_to(std::size_t depth) {
  checks_.leave_to(depth);
  contexts_.resize(depth + 1);
}

void Translator::set_where(const Expr& condition) {
  nest_.where = translate(condition);
  if (!is_const(condition, 1)) enter_guard(with_lifted_loads(condition), nest_.where);
}

std::vector<Expr> Translator::keep(const Reduction& reduction) {
  const std::size_t outside = checks_.depth();
  Substitution renamed;
  for (const Axis& axis : reduction.axes) add_axis(axis, nest_.reduce_axes, renamed);
  Substituter rename(renamed);
  set_where(rename(reduction.where));
  std::vector<Expr> sources;
  sources.reserve(reduction.sources.size());
  for (const Expr& source : reduction.sources) sources.push_back(translate(rename(source)));
  leave_to(outside);
  const Combiner& combiner = *reduction.combiner;
  if (!lacks_identity(combiner) || !combiner.is_associative()) {
    nest_.set_reduction(reduction.combiner, std::move(sources));
    return nest_.accumulators;
  }
  // The elements are combined among themselves, and the identity goes before them just once.
  sources.emplace_back(true);
  nest_.set_reduction(with_presence(combiner), std::move(sources));
  std::vector<Expr> results =
      combiner(combiner.identity, {nest_.accumulators.begin(), nest_.accumulators.end() - 1});
  for (std::size_t i = 0; i < results.size(); ++i)
    results[i] = select(nest_.accumulators.back(), results[i], combiner.identity[i]);
  return results;
}

Expr Translator::translate(const Expr& e, bool may_keep) {
  const bool outer = std::exchange(may_keep_, may_keep);
  is_in_step_ |= may_keep && e->reduces && reads_state(e);
  Expr result = convert(e);
  may_keep_ = outer;
  return result;
}

Expr Translator::convert(const Expr& e) {
  if (e->operands.empty() && e->op != Op::Read) return e;
  for (const Context& context : contexts_) {
    if (const auto known = context.done.find(e); known != context.done.end()) return known->second;
  }
  if (++steps_ > max_steps) {
    throw Error(fmt::format("{} nests too many selects around the same guarded reads", stage_),
                "give the shared part a stage of its own");
  }

  Expr result;
  if (is_choice(e)) {
    result = convert_choice(e);
  } else if (e->op == Op::Reduce) {
    return convert_reduction(e);
  } else {
    result = map_operands(e, [&](const Expr& operand) { return convert(operand); });
    if (e->reduces) {
      contexts_.back().with_loads[e] =
          map_operands(e, [&](const Expr& operand) { return with_lifted_loads(operand); });
    }
    if (e->op == Op::Read) {
      const Tensor tensor = tensor_of(e);
      const BufferPtr& buffer = buffers_.at(key_of(tensor));
      result = checks_.access(buffer, result->operands,
                              "reads " + (is_state(e) ? tensor.name() : buffer->name));
    } else if (e->op == Op::StopGradient) {
      result = Expr(result->operands[0]);
    }
    result = wrapping_.protect(result);
  }
  // What needs no guard holds as far out as the innermost axis.
  auto home = contexts_.rbegin();
  while (!result->needs_guard && !e->reduces && home->guard.defined()) ++home;
  return home->done[e] = result;
}

Expr Translator::convert_choice(const Expr& e) {
  std::vector<Expr> operands{convert(e->operands[0])};
  const Expr condition = with_lifted_loads(e->operands[0]);
  std::vector<Expr> with_loads{condition};
  for (std::size_t i = 1; i < e->operands.size(); ++i) {
    const std::size_t outside = checks_.depth();
    const bool when_true = i == 1 && e->op != Op::Or;
    enter_guard(when_true ? condition : !condition, when_true ? operands[0] : !operands[0]);
    operands.push_back(convert(e->operands[i]));
    with_loads.push_back(with_lifted_loads(e->operands[i]));
    leave_to(outside);
  }
  if (e->reduces) contexts_.back().with_loads[e] = with_operands(e, std::move(with_loads));
  return with_operands(e, std::move(operands));
}

Expr Translator::convert_reduction(const Expr& reduce) {
  const Reduction reduction = Reduction::of(reduce);
  const std::vector<Expr> used = free_variables(reduce);
  // A reduction that ignores an axis would be repeated along it.
  const bool spans_nest =
      std::ranges::all_of(nest_.axes, [&](const Axis& axis) { return position(used, axis) >= 0; });
  const bool is_guarded = contexts_.back().guard.defined();
  // One that needs no state can be computed for all steps of a recurrence at once.
  const bool leaves_step = is_in_step_ && !reads_state(reduce);

  const bool keeps = may_keep_ && !nest_.combiner && spans_nest && !is_guarded && !leaves_step;
  const std::vector<Expr> results = keeps ? keep(reduction) : lift(reduction);
  for (std::size_t i = 0; i < results.size(); ++i) {
    contexts_.back().done[reduction.result(i)] = results[i];
    if (!keeps) contexts_.back().with_loads[reduction.result(i)] = results[i];
  }
  return results.at(reduce->value);
}

Expr Translator::with_lifted_loads(const Expr& e) const {
  if (!e->reduces) return e;
  for (const Context& context : contexts_) {
    if (const auto known = context.with_loads.find(e); known != context.with_loads.end())
      return known->second;
  }
  return e;
}

/// Whether the ranges of the axes alone keep all the reads of a reduction in range.
bool Translator::is_always_safe(const Expr& reduce) const {
  const Reduction reduction = Reduction::of(reduce);
  std::vector<Axis> axes;
  for (const Context& context : contexts_) {
    if (context.axis && uses(reduce, *context.axis)) axes.push_back(*context.axis);
  }
  axes.insert(axes.end(), reduction.axes.begin(), reduction.axes.end());
  if (!std::ranges::all_of(axes, has_fixed_range) || collect({reduce}, Op::Reduce).size() > 1)
    return false;
  Simplifier simplifier;
  Simplifier::Scope scope(simplifier);
  for (const Axis& axis : axes) scope.assume_range(axis, axis.lo(), axis.hi());
  return std::ranges::all_of(collect({reduce}, Op::Read), [&](const Expr& read) {
    for (std::size_t d = 0; d < read->operands.size(); ++d) {
      const Expr& index = read->operands[d];
      if (!index->is_index ||
          !simplifier.proves(index >= 0 && index < buffers_.at(key_of(tensor_of(read)))->shape[d]))
        return false;
    }
    return !is_state(read);
  });
}

/// What must hold for `reduce` to be safe wherever its free axes go in a box around their ranges,
/// and without the other axes, which may be empty.
std::vector<Expr> Translator::guards_for(const Expr& reduce) const {
  std::vector<Expr> guards;
  std::vector<Expr> used = free_variables(reduce);
  // A mask from data that differs from lane to lane would cost a blend in each step, and save
  // nothing.
  const auto is_needless = [&, axes = used](const Expr& guard) {
    const auto last =
        std::ranges::max_element(axes, {}, [](const Expr& axis) { return axis->rank; });
    return guard->reads_memory && last != axes.end() && uses(guard, *last) &&
           is_always_safe(reduce);
  };
  for (const Context& context : std::views::reverse(contexts_)) {
    Expr guard = context.guard;
    if (guard.defined() && is_needless(guard)) continue;
    if (const auto& axis = context.axis; axis && position(used, *axis) < 0) {
      guard = axis->lo() < axis->hi();
      if (is_const(simplify(guard), 1)) continue;
    } else if (axis && !is_own_interval(*axis)) {
      guard = axis->lo() <= *axis && *axis < axis->hi();
    }
    if (!guard.defined()) continue;
    for (const Expr& variable : free_variables(guard)) used.push_back(variable);
    guards.insert(guards.begin(), guard);
  }
  return guards;
}

std::vector<Expr> Translator::lift(Reduction reduction) {
  if (const Expr guard = conjunction(guards_for(reduction.result(0))); !is_const(guard, 1)) {
    const auto only_if_guarded = [&](const Expr& bound) {
      return bound->reads_memory ? select(guard, bound, 0) : bound;
    };
    for (Axis& axis : reduction.axes) {
      axis = Axis(axis, only_if_guarded(axis.lo()), only_if_guarded(axis.hi()));
    }
    reduction.where = conjunction({guard, reduction.where});
  }

  Nest nest;
  nest.location = nest_.location;
  Translator inner(plan_, buffers_, nest, stage_);
  const std::vector<Expr> used = free_variables(reduction.result(0));
  std::vector<Axis> enclosing;
  std::vector<Expr> indices;
  Substitution renamed;
  for (const Context& context : contexts_) {
    if (!context.axis) continue;
    enclosing.push_back(*context.axis);
    if (position(used, *context.axis) < 0) continue;
    Simplifier simplifier;
    const Interval range = interval_of(*context.axis, enclosing, simplifier);
    inner.add_axis(range.bounded() ? Axis(*context.axis, range.lowest, range.highest + 1)
                                   : with_open_range(*context.axis),
                   nest.axes, renamed);
    indices.push_back(*context.axis);
  }

  const std::string name = nest_.name + "_" + reduction.combiner->name;
  std::vector<Expr> loads;
  for (const Expr& source : reduction.sources) {
    nest.results.push_back(plan_.add_scratch(name, source.dtype(), nest.axes));
    loads.push_back(make_load(nest.results.back(), indices));
  }
  nest.name = nest.results.front()->name;
  nest.values = inner.keep(Reduction::of(substitute(reduction.result(0), renamed)));
  nest.reset_loops();
  plan_.add(std::move(nest));
  return loads;
}

}  // namespace texc::schedule
