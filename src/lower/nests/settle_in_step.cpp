#include <algorithm>

#include "base/diagnostics.h"
#include "ir/walk.h"
#include "lower/nests/passes.h"
#include "schedule/steps.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

namespace {

/// What a member computes in one step of a loop is a box. It must be exactly that step's share, or
/// it would run ahead of the recurrence, or into another thread's.
void check_shares_are_boxes(const Nest& recurrence, std::size_t position) {
  const auto refuse = [&](const Expr& axis) {
    throw Error(fmt::format("cannot run the step of {} at {}: the way that {} is cut leaves it no "
                            "plain block",
                            recurrence.name, recurrence.loop_name(position), name_of(axis)),
                "split each axis once, or its inner part again by a divisor, and keep the outer "
                "part outside",
                recurrence.location);
  };
  ExprMap<std::int64_t> inner_extents;
  for (const Relation& relation : recurrence.relations) {
    const auto* split = std::get_if<Split>(&relation);
    if (split == nullptr) continue;
    if (!split->counts_parts) inner_extents[split->inner] = split->count;
    if (recurrence.loops_from(split->parent).back() <= position) continue;
    const auto parent = inner_extents.find(split->parent);
    const bool divides =
        parent != inner_extents.end() && !split->counts_parts && parent->second % split->count == 0;
    const int axis = ir::position(recurrence.axis_variables(), split->parent);
    // An inner recurrence has just a block of the axes of the one around it.
    const bool is_whole = axis == 0 || (axis > 0 && !recurrence.is_in_step);
    if ((!is_whole && !divides) ||
        recurrence.loops_from(split->outer).back() > recurrence.loops_from(split->inner).front())
      refuse(split->parent);
  }
  for (const Relation& relation : recurrence.relations) {
    const auto* fuse = std::get_if<Fuse>(&relation);
    if (fuse != nullptr && recurrence.loops_from(fuse->fused).back() > position)
      refuse(fuse->fused);
  }
}

void settle_member(Plan& plan, NestId id, NestId recurrence) {
  Nest& nest = plan[id];
  const Nest& host = plan[recurrence];
  const std::size_t last = last_time_loop(host);
  if (!nest.level) nest.level = LoopLevel{plan.loop_at(recurrence, last), nest.location};
  const auto refuse = [&](const std::string& reason) {
    throw Error(
        fmt::format("cannot compute {} with {}: {}", nest.name, plan.name_of(*nest.level), reason),
        {}, nest.level->location);
  };
  const std::optional<std::size_t> position = host.loop_of(nest.level->axis);
  if (!position) refuse("a later directive has replaced that loop");
  if (*position > last) refuse("that loop is within a step; the stages there have their own");
  check_shares_are_boxes(host, *position);

  const AxisMap axes = axes_in_step(plan, recurrence, id);
  for (std::size_t a = 0; a < axes.size(); ++a) {
    if (!axes[a] && host.loops_from(host.axes[a]).front() <= *position)
      refuse(fmt::format("it may read what is not yet computed along {}", name_of(host.axes[a])));
  }
  for (const NestId reader : plan.readers(id)) {
    if (position_within(plan, reader, recurrence) > position)
      refuse(plan[reader].name + " reads it further in");
  }
}

}  // namespace

bool settle_in_step(Plan& plan, NestId id, NestId recurrence) {
  Nest& nest = plan[id];
  if (nest.is<Recurrence>() || keeper_of(plan, id)) {
    settle_member(plan, id, recurrence);
    return false;
  }

  // What runs at an outer loop runs after the steps within it, so all readers must be at one.
  const std::vector<NestId> readers = plan.readers(id);
  const std::size_t position = position_within(plan, readers.front(), recurrence).value();
  for (const NestId reader : readers) {
    ensure(position_within(plan, reader, recurrence) == position, "a step's readers are apart");
  }
  const LoopId loop = plan.loop_at(recurrence, position);
  if (!nest.level) nest.level = LoopLevel{loop, nest.location};
  const bool is_replaced = !plan[nest.level->nest].loop_of(nest.level->axis);
  const bool is_inside_reader = std::ranges::any_of(readers, [&](NestId reader) {
    return reader == nest.level->nest || position_within(plan, reader, nest.level->nest);
  });
  if (is_replaced || !is_inside_reader || position_within(plan, id, recurrence) == position)
    return true;
  throw Error(fmt::format("cannot compute {} at {}: it needs the steps before its own", nest.name,
                          plan.name_of(*nest.level)),
              fmt::format("{} can be computed at {}, or further in", nest.name, plan.name_of(loop)),
              nest.level->location);
}

}  // namespace texc::lowering
