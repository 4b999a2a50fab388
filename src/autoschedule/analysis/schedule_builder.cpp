#include "autoschedule/analysis/schedule_builder.h"

#include <algorithm>
#include <cmath>

#include "base/diagnostics.h"
#include "ir/simplify.h"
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

void ScheduleBuilder::note_if_constant(NestId id) {
  if (target_.gpu) return;  // Its constants are folded before it is scheduled.
  const Nest& nest = plan_[id];
  if (nest.host_call || nest.is_output()) return;
  const auto is_size = [](const Expr& e) { return e->variable().kind == Variable::Kind::Size; };
  const auto bytes = [](const BufferPtr& buffer) { return fixed_bytes(*buffer); };
  const auto is_known = [&](const Expr& load) {
    return is_constant(buffer_of(load)) || nest.writes(buffer_of(load));
  };
  bool is_folded = std::ranges::all_of(plan_.loads(id), is_known) && bytes(nest.results.front()) &&
                   (!nest.fill || is_constant(*nest.fill)) &&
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
}

std::int64_t ScheduleBuilder::estimate(const Expr& extent) {
  const Expr value = is_const(extent) ? extent : simplify(guess_(extent));
  return is_const(value) && value->value < unbounded ? std::max<std::int64_t>(value->value, 1)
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

void ScheduleBuilder::add_line(const std::string& line) {
  try {
    apply(schedule_.add(line).directives().back(), plan_);
  } catch (const Error& refusal) {
    bug(fmt::format("the automatic schedule is refused at \"{}\": {}", line, refusal.message()));
  }
}

std::pair<std::string, std::string> ScheduleBuilder::split(NestId id, const std::string& loop,
                                                           std::int64_t factor,
                                                           const std::string& outer,
                                                           const std::string& inner) {
  std::pair names(plan_[id].fresh_axis_name(outer), plan_[id].fresh_axis_name(inner));
  add("split {}.{} {} as {} {}", plan_[id].name, loop, std::min(factor, largest_factor),
      names.first, names.second);
  return names;
}

std::string ScheduleBuilder::fuse(NestId id, const std::vector<std::string>& loops,
                                  const std::string& name) {
  std::string fused = loops.front();
  for (std::size_t i = 1; i < loops.size(); ++i) {
    const std::string next =
        plan_[id].fresh_axis_name(i + 1 == loops.size() ? name : fused + "_" + loops[i]);
    add("fuse {0}.{1} {0}.{2} as {3}", plan_[id].name, fused, loops[i], next);
    fused = next;
  }
  return fused;
}

void ScheduleBuilder::reorder(NestId id, const std::vector<std::string>& loops) {
  std::vector<std::string> current;
  for (const Loop& loop : plan_[id].loops) {
    if (std::ranges::count(loops, name_of(loop.axis)) > 0) current.push_back(name_of(loop.axis));
  }
  if (current != loops) add("reorder {} {}", plan_[id].name, join(loops, " "));
}

NestId ScheduleBuilder::add_stage(const std::string& directive, const std::string& wanted_name) {
  std::string name = wanted_name;
  for (int suffix = 2; plan_.has_name(name); ++suffix)
    name = fmt::format("{}_{}", wanted_name, suffix);
  add("{} as {}", directive, name);
  const NestId id = plan_.nest_named(name);
  note_if_constant(id);
  return id;
}

}  // namespace texc::autoschedule
