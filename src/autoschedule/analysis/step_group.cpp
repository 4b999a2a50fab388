#include "autoschedule/analysis/step_group.h"

#include <algorithm>
#include <ranges>

#include "ir/linear.h"
#include "schedule/axis_ranges.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

/// Whether a reader of a recurrence reads no step but a fixed one, such as the last.
bool reads_fixed_steps(const Plan& plan, NestId id, const BufferPtr& result, std::size_t time) {
  return !plan[id].reads_stored() && std::ranges::all_of(plan.loads(id), [&](const Expr& load) {
    return buffer_of(load) != result || is_size_formula(load->operands[time]);
  });
}

}  // namespace

StepGroup::StepGroup(const Plan& plan, NestId root) : recurrence(root) {
  const std::vector<NestId> step = step_of(plan, root);
  std::unordered_map<NestId, NestId> around;
  for (const NestId id : step) around.emplace(id, root);
  for (const NestId inner : std::views::reverse(step)) {
    if (!plan[inner].is<Recurrence>()) continue;
    for (const NestId id : step_of(plan, inner)) around[id] = inner;
  }
  for (const NestId id : std::views::reverse(step)) {
    const NestId own = around.at(id);
    if (!plan[id].is<Recurrence>() && !keeper_of(plan, id)) {
      members.emplace(id, as_read(plan, id, Place::Step, own));
      continue;
    }
    // The axes of an inner recurrence are its time, and then those of the one around it.
    const AxisMap axes = axes_in_step(plan, own, id);
    Member member{Place::Step, {}, {}, own};
    auto next = axes.begin();
    for (NestId inner = own; inner != root; inner = around.at(inner))
      member.inner_times.push_back((next++)->value());
    member.axes.assign(next, next + std::ssize(plan[root].axes));
    members.emplace(id, std::move(member));
  }
}

template <typename Of>
std::optional<std::size_t> StepGroup::axis_read_along(const Plan& plan, NestId id, Of of,
                                                      std::int64_t* pace) const {
  for (std::size_t d = 0; d < plan[id].axes.size(); ++d) {
    std::int64_t fastest = 1;
    const auto follows = [&](NestId reader) {
      const std::optional<std::size_t> own = of(members.at(reader));
      return own && std::ranges::all_of(plan.loads(reader), [&](const Expr& load) {
               if (!plan[id].writes(buffer_of(load))) return true;
               const Expr& index = load->operands[d];
               if (index->reads_memory) return false;
               const std::int64_t stride =
                   std::abs(Linear::of(index).coefficient_of(plan[reader].axes[*own]));
               fastest = std::max(fastest, stride * members.at(reader).pace);
               return stride == 1 || (stride > 1 && pace != nullptr);
             });
    };
    if (plan[id].unbroken_axis() == d || !std::ranges::all_of(plan.readers(id), follows)) continue;
    if (pace != nullptr) *pace = fastest;
    return d;
  }
  return std::nullopt;
}

StepGroup::Member StepGroup::as_read(const Plan& plan, NestId id, Place place,
                                     NestId around) const {
  Member member{place, {}, {}, around};
  for (std::size_t a = 0; a < plan[recurrence].axes.size(); ++a) {
    const auto of = [&](const Member& reader) { return reader.axes[a]; };
    member.axes.push_back(axis_read_along(plan, id, of, a == 0 ? &member.pace : nullptr));
  }
  const std::size_t depth = around == recurrence ? 0 : members.at(around).inner_times.size() + 1;
  for (std::size_t i = depth; i > 0; --i) {
    const auto of = [&](const Member& reader) {
      return i <= reader.inner_times.size()
                 ? std::optional(*(reader.inner_times.end() - static_cast<std::ptrdiff_t>(i)))
                 : std::nullopt;
    };
    if (const std::optional<std::size_t> d = axis_read_along(plan, id, of))
      member.inner_times.push_back(*d);
  }
  return member;
}

/// It must leave the blocks an axis to cut, or each of them would compute all of it.
bool StepGroup::follows_enough(const Plan& plan, const AxisMap& axes) const {
  const std::vector<std::size_t> shared = shared_axes(plan);
  return axes.front() && (shared.empty() || axes[shared.front()]);
}

std::vector<std::size_t> StepGroup::shared_axes(const Plan& plan) const {
  std::vector<std::size_t> shared;
  for (std::size_t a = 1; a < plan[recurrence].axes.size(); ++a) {
    const auto has_it = [&](const Member& member) { return member.axes[a].has_value(); };
    if (!is_const(plan[recurrence].axes[a].hi(), 1) &&
        std::ranges::all_of(members | std::views::values, has_it))
      shared.push_back(a);
  }
  return shared;
}

void StepGroup::add_readers(ScheduleBuilder& builder, double least_bytes) {
  // A reader's own readers can be judged only once it has joined, which it does in a copy.
  std::optional<Plan> joined;
  const auto now = [&]() -> const Plan& { return joined ? *joined : builder.plan(); };
  const auto can_join = [&](const Plan& plan, NestId id) {
    return obstacle_to_joining(plan, id, recurrence).empty() &&
           follows_enough(plan, axes_that_follow(plan, id, recurrence));
  };
  for (std::size_t i = 0; i < now()[recurrence].results.size(); ++i) {
    const BufferPtr result = now()[recurrence].results[i];
    const std::size_t along =
        std::get<Recurrence>(now()[recurrence].kind).members[i].dimensions[0].value();
    std::vector<NestId> joining = now().readers(result);
    std::erase_if(joining, [&](NestId id) { return reads_fixed_steps(now(), id, result, along); });
    // One may need another, which must then be first.
    std::ranges::sort(joining, {}, [&](NestId id) { return std::ranges::find(now().order(), id); });
    if (result->kind == Buffer::Kind::Argument ||
        builder.bytes(*result, Guess::Large) <= least_bytes || joining.empty() ||
        !can_join(now(), joining.front()))
      continue;
    Plan plan = now();
    const StepGroup before = *this;
    const bool have_joined = std::ranges::all_of(joining, [&](NestId id) {
      if (!can_join(plan, id)) return false;
      members.emplace(id,
                      Member{Place::After, axes_that_follow(plan, id, recurrence), {}, recurrence});
      compute_with(plan, readers.emplace_back(id), plan.loop_at(recurrence, 0));
      return true;
    });
    if (have_joined) {
      joined = std::move(plan);
    } else {
      *this = before;
    }
  }
}

std::map<NestId, StepGroup::Member> StepGroup::last_readers(
    const Plan& plan, std::span<const std::size_t> cut_axes) const {
  std::map<NestId, Member> found;
  for (const NestId id : plan.readers(recurrence)) {
    if (plan[id].reduces() || !obstacle_to_joining(plan, id, recurrence).empty()) continue;
    const Member member{Place::After, axes_that_follow(plan, id, recurrence), {}, recurrence};
    const auto has_it = [&](std::size_t a) { return member.axes[a].has_value(); };
    if (!member.axes.front() && std::ranges::all_of(cut_axes, has_it)) found.emplace(id, member);
  }
  return found;
}

void StepGroup::add_producer(const Plan& plan, NestId id) {
  members.emplace(id, as_read(plan, id, Place::Before, recurrence));
}

void StepGroup::add_producers(ScheduleBuilder& builder, double least_bytes) {
  const Plan& plan = builder.plan();
  const auto is_member = [&](NestId id) { return members.contains(id); };
  for (const NestId id : std::views::reverse(plan.order())) {
    const Nest& nest = plan[id];
    if (is_member(id) || nest.is_pinned || nest.is_output() || nest.is_open() || nest.is_in_step ||
        nest.level || builder.is_constant(id) ||
        builder.bytes(*nest.results.front(), Guess::Large) <= least_bytes)
      continue;
    if (const std::vector<NestId> own = plan.readers(id);
        own.empty() || !std::ranges::all_of(own, is_member))
      continue;
    if (follows_enough(plan, as_read(plan, id, Place::Before, recurrence).axes))
      add_producer(plan, id);
  }
}

void expand_short_reductions(ScheduleBuilder& builder) {
  constexpr double most_terms = 8;
  const Plan& plan = builder.plan();
  for (const NestId id : std::vector(plan.order())) {
    if (!plan[id].is_in_step || !obstacle_to_expanding(plan[id]).empty() ||
        builder.points(plan[id].reduce_axes) > most_terms)
      continue;
    builder.explain("{} has few terms, so each step writes them out.", plan[id].name);
    builder.apply<expand>(id);
  }
}

}  // namespace texc::autoschedule
