#pragma once

// A recurrence, with all that runs within its loops: the step itself, and the nests on either side
// of it that need not be stored whole if they run there too.

#include <map>
#include <span>
#include <vector>

#include "autoschedule/analysis/schedule_builder.h"
#include "schedule/steps.h"

namespace texc::autoschedule {

struct StepGroup {
  enum class Place : std::uint8_t {
    Step,
    Before,  ///< It feeds the step, and needs no state.
    After,   ///< It reads what the steps leave.
  };
  struct Member {
    Place place;
    schedule::AxisMap axes;
    /// Its axes along which a recurrence within the step runs.
    std::vector<std::size_t> inner_times = {};
    NestId recurrence;  ///< The innermost around it.
    /// How far it moves along its axis of time in one step.
    std::int64_t pace = 1;
  };

  NestId recurrence;
  std::map<NestId, Member> members;
  /// Those that are after the step, in the order in which they can join it.
  std::vector<NestId> readers;

  /// Just the step.
  StepGroup(const schedule::Plan& plan, NestId root);

  /// Takes in the readers of each result of more than `least_bytes`, if all can run in the loop.
  void add_readers(ScheduleBuilder& builder, double least_bytes);
  /// Takes in each producer of more than `least_bytes` that only members read.
  void add_producers(ScheduleBuilder& builder, double least_bytes);
  /// Takes in a nest that only members read.
  void add_producer(const schedule::Plan& plan, NestId id);

  /// The maps that read only some fixed steps, such as the last, and could run once for each block
  /// of `cut_axes`. That block can then keep its steps to itself.
  std::map<NestId, Member> last_readers(const schedule::Plan& plan,
                                        std::span<const std::size_t> cut_axes) const;

  /// The independent axes that have several steps, as far as all members follow them.
  std::vector<std::size_t> shared_axes(const schedule::Plan& plan) const;

 private:
  /// The nest's axis that moves with those which `of` gives for each reader: one to one, unless
  /// there is a `pace` to raise.
  template <typename Of>
  std::optional<std::size_t> axis_read_along(const schedule::Plan& plan, NestId id, Of of,
                                             std::int64_t* pace = nullptr) const;
  Member as_read(const schedule::Plan& plan, NestId id, Place place, NestId around) const;
  bool follows_enough(const schedule::Plan& plan, const schedule::AxisMap& axes) const;
};

/// Writes out the reductions of a few terms in all steps. A step is too short to repay their loops.
void expand_short_reductions(ScheduleBuilder& builder);

}  // namespace texc::autoschedule
