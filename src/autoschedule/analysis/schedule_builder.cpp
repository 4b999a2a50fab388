#include "autoschedule/analysis/schedule_builder.h"

#include <algorithm>
#include <cmath>

#include "base/diagnostics.h"
#include "ir/simplify.h"
#include "schedule/axis_ranges.h"
#include "schedule/folding_limit.h"
#include "schedule/primitives/primitives.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

/// Where speed matters, tensors are large: a size is guessed so that none has more elements than
/// this.
constexpr double assumed_elements = 1 << 22;
/// Ranges that depend on data or on other axes, such as the rows of a sparse matrix.
constexpr std::int64_t assumed_varying_extent = 32;
/// A directive's numbers are below 10^9. A rule that wants larger pieces gets more of this size.
constexpr std::int64_t largest_factor = 1 << 29;

Substitution with_assumed_sizes(Substitution guesses, const Plan& plan) {
  ExprMap<double> usual;
  for (const Expr& size : plan.parameters.sizes) usual[size] = assumed_elements;
  for (const BufferPtr& argument : plan.parameters.buffers()) {
    double room = assumed_elements;
    double unknown = 0;
    for (const Expr& extent : argument->shape) {
      if (is_const(extent)) room /= std::max(static_cast<double>(extent->value), 1.0);
      unknown += is_const(extent) ? 0 : 1;
    }
    for (const Expr& size : collect(argument->shape, Op::Var))
      usual[size] = std::min(usual[size], std::pow(room, 1 / unknown));
  }
  constexpr double least_guess = 32;
  for (const auto& [size, value] : usual)
    guesses.try_emplace(size, make_index(std::llround(std::max(value, least_guess))));
  return guesses;
}

}  // namespace

ScheduleBuilder::ScheduleBuilder(Plan plain, const Target& target, const Variant& variant)
    : plan_(std::move(plain)),
      target_(target),
      assumed_(variant.condition),
      guess_(with_assumed_sizes(variant.guesses, plan_)),
      constants_(plan_.parameters.constants.begin(), plan_.parameters.constants.end()) {
  for (const NestId id : plan_.order()) note_if_constant(id);
}

NestId ScheduleBuilder::note_if_constant(NestId id) {
  if (target_.gpu) return id;  // Its constants are folded before it is scheduled.
  const Nest& nest = plan_[id];
  if (nest.is<Extern>() || nest.is_output()) return id;
  const auto is_size = [](const Expr& e) { return e->variable().kind == Variable::Kind::Size; };
  const auto bytes = [](const BufferPtr& buffer) { return fixed_bytes(*buffer); };
  const auto is_known = [&](const Expr& load) {
    return is_constant(buffer_of(load)) || nest.writes(buffer_of(load));
  };
  bool is_folded = std::ranges::all_of(plan_.loads(id), is_known) && bytes(nest.results.front()) &&
                   (!nest.fill() || is_constant(*nest.fill())) &&
                   std::ranges::none_of(collect(nest.expressions(), Op::Var), is_size);
  if (is_folded) {
    double input_bytes = 0;
    for (const Expr& load : plan_.loads(id)) input_bytes += bytes(buffer_of(load)).value();
    is_folded = is_worth_folding(bytes(nest.results.front()).value(), input_bytes);
  }
  for (const BufferPtr& result : nest.results) {
    if (is_folded) constants_.insert(result);
    if (!is_folded) constants_.erase(result);
  }
  return id;
}

std::int64_t ScheduleBuilder::estimate(const Expr& extent) {
  const Expr value = is_const(extent) ? extent : simplify(guess_(extent));
  return is_const(value) && value->value < open_bound ? std::max<std::int64_t>(value->value, 1)
                                                      : assumed_varying_extent;
}

double ScheduleBuilder::points(const std::vector<Axis>& axes) {
  double count = 1;
  for (const Axis& axis : axes) {
    count *=
        static_cast<double>(estimate(is_const(axis.lo(), 0) ? axis.hi() : axis.hi() - axis.lo()));
  }
  return count;
}

void ScheduleBuilder::report(const Error& refusal) const {
  bug(fmt::format("the automatic schedule is refused at \"{}\": {}",
                  spelling(*schedule_.directives().back().as<Command>()), refusal.message()));
}

NewName ScheduleBuilder::axis_name(const LoopId& loop, const std::string& wanted) const {
  // The outer part of a loop that a directive has made may go on under that loop's name.
  const Nest& nest = plan_[loop.nest];
  return {wanted == loop.name() && !is_defining_axis(nest, loop.axis)
              ? wanted
              : nest.fresh_axis_name(wanted)};
}

NewName ScheduleBuilder::stage_name(const std::string& wanted) const {
  std::string name = wanted;
  for (int suffix = 2; plan_.has_name(name); ++suffix) name = fmt::format("{}_{}", wanted, suffix);
  return {name};
}

SplitLoops ScheduleBuilder::split(const LoopId& loop, std::int64_t factor, const std::string& outer,
                                  const std::string& inner) {
  return apply<schedule::split>(loop, std::min(factor, largest_factor), axis_name(loop, outer),
                                NewName{plan_[loop.nest].fresh_axis_name(inner)});
}

SplitLoops ScheduleBuilder::partition(const LoopId& loop, std::int64_t parts,
                                      const std::string& outer, const std::string& inner) {
  return apply<schedule::partition>(loop, parts, axis_name(loop, outer),
                                    NewName{plan_[loop.nest].fresh_axis_name(inner)});
}

LoopId ScheduleBuilder::fuse(const Loops& loops, const std::string& name) {
  LoopId fused = loops.front();
  for (std::size_t i = 1; i < loops.size(); ++i) {
    const std::string wanted = i + 1 == loops.size() ? name : fused.name() + "_" + loops[i].name();
    fused =
        apply<schedule::fuse>(fused, loops[i], NewName{plan_[fused.nest].fresh_axis_name(wanted)});
  }
  return fused;
}

NestId ScheduleBuilder::cache_read(const BufferPtr& source, const Reads& reads,
                                   const std::string& suffix) {
  return note_if_constant(
      apply<schedule::cache_read>(source, reads, stage_name(source->name + suffix)));
}

NestId ScheduleBuilder::cache_write(NestId id, const std::string& suffix) {
  return note_if_constant(apply<schedule::cache_write>(id, stage_name(plan_[id].name + suffix)));
}

NestId ScheduleBuilder::rfactor(const LoopId& loop, const std::string& suffix) {
  return note_if_constant(
      apply<schedule::rfactor>(loop, stage_name(plan_[loop.nest].name + suffix)));
}

void ScheduleBuilder::reorder(const Loops& loops) {
  const auto position = [&](const LoopId& loop) { return plan_.position_of(loop); };
  if (!std::ranges::is_sorted(loops, {}, position)) apply<schedule::reorder>(loops);
}

}  // namespace texc::autoschedule
