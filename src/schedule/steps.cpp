#include "schedule/steps.h"

#include <algorithm>
#include <unordered_set>

#include "ir/walk.h"

namespace texc::schedule {

using namespace ir;

namespace {

std::unordered_set<NestId> nests_in_step(const Plan& plan, NestId recurrence) {
  std::vector<NestId> pending;
  for (const Recurrence::Member& member : std::get<Recurrence>(plan[recurrence].kind).members) {
    pending.push_back(plan.producer(member.present).value());
    if (member.earlier)
      std::ranges::move(plan.readers(member.earlier), std::back_inserter(pending));
  }
  std::unordered_set<NestId> found;
  while (!pending.empty()) {
    const NestId id = pending.back();
    pending.pop_back();
    if (id == recurrence || !found.insert(id).second) continue;
    std::ranges::move(plan.readers(id), std::back_inserter(pending));
    if (const std::optional<NestId> fill = plan[id].fill()) pending.push_back(*fill);
    // All of an inner recurrence runs in each step, even what reads only its own state.
    if (plan[id].is<Recurrence>())
      std::ranges::move(nests_in_step(plan, id), std::back_inserter(pending));
  }
  return found;
}

std::optional<NestId> keeper_of(const Plan& plan, const BufferPtr& buffer) {
  for (const NestId reader : plan.readers(buffer)) {
    if (plan[reader].is<Recurrence>()) return reader;
  }
  return std::nullopt;
}

}  // namespace

std::vector<NestId> step_of(const Plan& plan, NestId recurrence) {
  const std::unordered_set<NestId> found = nests_in_step(plan, recurrence);
  std::vector<NestId> nests;
  std::ranges::copy_if(plan.order(), std::back_inserter(nests),
                       [&](NestId id) { return found.contains(id); });
  return nests;
}

std::unordered_map<NestId, NestId> recurrences_around(const Plan& plan) {
  std::unordered_map<NestId, NestId> around;
  for (const NestId recurrence : plan.order()) {
    if (!plan[recurrence].is<Recurrence>()) continue;
    for (const NestId id : nests_in_step(plan, recurrence)) around.try_emplace(id, recurrence);
  }
  return around;
}

std::optional<NestId> keeper_of(const Plan& plan, NestId id) {
  if (!plan[id].is_in_step) return std::nullopt;
  for (const BufferPtr& result : plan[id].results) {
    if (const std::optional<NestId> keeper = keeper_of(plan, result)) return keeper;
  }
  return std::nullopt;
}

BufferPtr kept_result(const Plan& plan, BufferPtr buffer) {
  while (const std::optional<NestId> keeper = keeper_of(plan, buffer)) {
    const auto& members = std::get<Recurrence>(plan[*keeper].kind).members;
    const auto member = std::ranges::find(members, buffer, &Recurrence::Member::present);
    buffer = plan[*keeper].results[member - members.begin()];
  }
  return buffer;
}

AxisMap axes_in_step(const Plan& plan, NestId recurrence, NestId id) {
  const Nest& nest = plan[id];
  AxisMap axes(plan[recurrence].axes.size());
  if (nest.is<Recurrence>()) {
    for (std::size_t a = 0; a < axes.size(); ++a) axes[a] = a + 1;
    return axes;
  }
  const std::vector<Expr> index = nest.written_index();
  for (const Recurrence::Member& member : std::get<Recurrence>(plan[recurrence].kind).members) {
    for (std::size_t a = 0; a < axes.size() && nest.writes(member.present); ++a) {
      if (!member.dimensions[a]) continue;
      const Expr& own = index[*member.dimensions[a]];
      axes[a] = position(nest.axis_variables(), own->op == Op::Bounded ? own->operands[0] : own);
    }
  }
  return axes;
}

std::size_t first_time_loop(const Nest& recurrence) {
  return recurrence.loops_from(recurrence.axes.front()).front();
}

std::size_t last_time_loop(const Nest& recurrence) {
  return recurrence.loops_from(recurrence.axes.front()).back();
}

std::optional<std::size_t> position_within(const Plan& plan, NestId id, NestId host) {
  for (; plan[id].level; id = plan[id].level->nest) {
    if (plan[id].level->nest == host) return plan.position_of(*plan[id].level);
  }
  return std::nullopt;
}

}  // namespace texc::schedule
