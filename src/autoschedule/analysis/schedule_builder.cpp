#include "autoschedule/analysis/schedule_builder.h"

#include <algorithm>
#include <random>

#include "base/diagnostics.h"
#include "ir/mask_conditions.h"
#include "ir/simplify.h"
#include "schedule/demand.h"
#include "schedule/folding_limit.h"
#include "schedule/primitives/new_nests.h"
#include "schedule/primitives/primitives.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

/// A directive's numbers are below 10^9. A rule that wants larger pieces gets more of this size.
constexpr std::int64_t largest_factor = 1 << 29;

}  // namespace

ScheduleBuilder::ScheduleBuilder(Plan plain, const Target& target, const Variant& variant,
                                 Choices& choices)
    : plan_(std::move(plain)),
      target_(target),
      assumed_(variant.condition),
      guesses_(plan_, variant.guesses),
      choices_(&choices),
      constants_(plan_.parameters.constants.begin(), plan_.parameters.constants.end()) {
  note_constants();
  for (const BufferPtr& buffer : plan_.parameters.buffers()) program_bytes_ += bytes(*buffer);
}

void ScheduleBuilder::note_constants() {
  for (const NestId id : plan_.order()) {
    if (!unfolded_.contains(id)) note_if_constant(id);
  }
}

NestId ScheduleBuilder::note_if_constant(NestId id) {
  if (target_.gpu) return id;  // Its constants are folded before it is scheduled.
  const Nest& nest = plan_[id];
  if (nest.is<Extern>() || nest.is<Recurrence>() || nest.is_in_step || nest.is_output()) return id;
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

double ScheduleBuilder::points(const std::vector<Axis>& axes, Guess guess) {
  double count = 1;
  for (const Axis& axis : axes) {
    count *= static_cast<double>(
        estimate(is_const(axis.lo(), 0) ? axis.hi() : axis.hi() - axis.lo(), guess));
  }
  return count;
}

double ScheduleBuilder::bytes(const Buffer& buffer, Guess guess) {
  auto count = static_cast<double>(size_of(buffer.dtype));
  for (const Expr& extent : buffer.shape) count *= static_cast<double>(estimate(extent, guess));
  return count;
}

/// Estimates each share by testing the masks at some random points.
void ScheduleBuilder::note_masks() {
  constexpr int samples = 48;
  Demands demands = demands_of(plan_);
  for (const NestId id : plan_.order()) {
    std::vector<Expr> masks = std::move(demands[id]);
    std::ranges::copy_if(conjuncts(plan_[id].where), std::back_inserter(masks), is_mask);
    if (masks.empty()) continue;
    std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): schedules are repeatable.
    int held = 1;
    for (int i = 0; i < samples; ++i) {
      Substitution point;
      for (const Axis& axis : axes_used(plan_[id], masks))
        point[axis] =
            make_index(static_cast<std::int64_t>(random()) % std::llround(points({axis})));
      held +=
          estimate(select(substitute(conjunction(masks), point), make_index(2), 1)) == 2 ? 1 : 0;
    }
    shares_[id] = held / (samples + 1.0);
  }
}

std::size_t ScheduleBuilder::choose(NestId id, std::string_view what,
                                    std::span<const double> prices) {
  if (choices_ == nullptr) return Choices::cheapest(prices);
  const std::string version = is_variant() ? " where " + to_string(assumed_) : "";
  return choices_->commit(plan_[id].name, fmt::format("{} of {}{}", what, plan_[id].name, version),
                          prices);
}

ScheduleBuilder ScheduleBuilder::trial() const {
  ScheduleBuilder copy = *this;
  copy.choices_ = nullptr;
  return copy;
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

SplitLoops ScheduleBuilder::split_into_blocks(const LoopId& loop, std::int64_t steps) {
  return split(loop, steps, loop.name() + "_block", loop.name() + "_in");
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

void ScheduleBuilder::move_outermost(Loops loops) {
  const NestId id = loops.front().nest;
  for (const Loop& loop : plan_[id].loops) {
    if (std::ranges::count(loops, LoopId{id, loop.axis}) == 0) loops.push_back({id, loop.axis});
  }
  reorder(loops);
}

}  // namespace texc::autoschedule
