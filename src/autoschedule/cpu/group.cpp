#include "autoschedule/cpu/group.h"

#include <algorithm>
#include <ranges>

#include "ir/linear.h"
#include "schedule/axis_ranges.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

using Follow = Group::Follow;

/// How far `index` reaches either side of `leader` times a constant; nothing if it is not so.
struct Reach {
  std::int64_t scale;
  std::int64_t lowest;
  std::int64_t highest;
};
std::optional<Reach> reach_of(const Expr& index, const Nest& reader, const Expr& leader) {
  const Linear sum = Linear::of(index);
  Reach reach{sum.coefficient_of(leader), sum.constant, sum.constant};
  for (const auto& [atom, coefficient] : sum.terms) {
    if (atom.same_as(leader)) continue;
    if (atom->op == Op::Bounded && is_const(atom->operands[1]) && coefficient == 1) {
      reach.highest += atom->operands[1]->value - 1;
      continue;
    }
    const auto window = std::ranges::find_if(
        reader.reduce_axes, [&, &a = atom](const Axis& axis) { return axis.same_as(a); });
    if (window == reader.reduce_axes.end() || range_of(*window) != Range::Constant)
      return std::nullopt;
    const std::int64_t first = coefficient * window->lo()->value;
    const std::int64_t last = coefficient * (window->hi()->value - 1);
    reach.lowest += std::min(first, last);
    reach.highest += std::max(first, last);
  }
  return reach.scale > 0 ? std::optional(reach) : std::nullopt;
}

std::optional<Follow> follow_of(const Plan& plan, const Group& group, NestId id,
                                std::size_t root_axis, std::size_t d) {
  std::optional<Reach> all;
  for (const NestId reader : plan.readers(id)) {
    const Follow& leader =
        std::ranges::find(group.members, reader, &Group::Member::nest)->follows.at(root_axis);
    for (const Expr& load : plan.loads(reader)) {
      if (!plan[id].writes(buffer_of(load))) continue;
      std::optional<Reach> reach =
          reach_of(load->operands[d], plan[reader], plan[reader].axes[leader.axis]);
      if (!reach) return std::nullopt;
      reach->highest += reach->scale * leader.halo;
      reach->scale *= leader.scale;
      if (all && all->scale != reach->scale) return std::nullopt;
      all = !all ? *reach
                 : Reach{all->scale, std::min(all->lowest, reach->lowest),
                         std::max(all->highest, reach->highest)};
    }
  }
  if (!all || plan[id].unbroken_axis() == d) return std::nullopt;
  return Follow{d, all->scale, all->highest - all->lowest};
}

/// The blocks along a shared axis.
double blocks_along(ScheduleBuilder& builder, const Nest& root, const Group::SharedAxis& shared,
                    Guess guess) {
  if (shared.block == 0) return 1;
  return std::max(
      builder.points({root.axes[shared.axis]}, guess) / static_cast<double>(shared.block), 1.0);
}

}  // namespace

Group::Group(const Plan& plan, NestId root) : members{{root, {}}} {
  const Nest& nest = plan[root];
  for (std::size_t d = 0; d < nest.axes.size() && !nest.is_pinned && !nest.is_open(); ++d) {
    if (nest.unbroken_axis() == d || is_const(nest.axes[d].hi(), 1)) continue;
    shared.push_back({d});
    members.front().follows[d] = {d};
  }
  std::ranges::stable_sort(
      shared, {}, [&](const SharedAxis& each) { return nest.loop_of(nest.axes[each.axis]); });
}

bool Group::add(const Plan& plan, NestId id,
                const std::function<bool(std::size_t, std::size_t)>& may_cut) {
  Member member{id, {}};
  for (const SharedAxis& each : shared) {
    for (std::size_t d = 0; d < plan[id].axes.size(); ++d) {
      const std::optional<Follow> follow = follow_of(plan, *this, id, each.axis, d);
      if (follow && may_cut(d, each.axis)) member.follows.emplace(each.axis, *follow);
    }
  }
  std::erase_if(shared,
                [&](const SharedAxis& each) { return !member.follows.contains(each.axis); });
  members.push_back(std::move(member));
  return !shared.empty();
}

double Group::blocks(ScheduleBuilder& builder, Guess guess) const {
  double count = 1;
  for (const SharedAxis& each : shared)
    count *= blocks_along(builder, builder.plan()[root()], each, guess);
  return count;
}

std::vector<RemainingLoops> Group::parts(ScheduleBuilder& builder) const {
  const Plan& plan = builder.plan();
  const Nest& root_nest = plan[root()];
  std::vector<RemainingLoops> parts;
  for (const Member& member : members) parts.push_back(RemainingLoops::whole(plan, member.nest));
  std::vector<SharedAxis> cut = shared;
  std::erase_if(cut, [](const SharedAxis& each) { return each.block == 0; });
  if (cut.empty()) return parts;

  RemainingLoops::Group block{};
  block.blocks = blocks(builder, Guess::Large);
  block.blocks_in_batch =
      by_guess([&](Guess guess) { return blocks_along(builder, root_nest, cut.back(), guess); });
  for (std::size_t m = members.size(); m-- > 0;) {
    const Nest& nest = plan[members[m].nest];
    for (const auto& [axis, steps] : cut) {
      const Follow& follow = members[m].follows.at(axis);
      parts[m].axes[follow.axis].extent = (steps - 1) * follow.scale + follow.halo + 1;
      block.block_axis = nest.axes[follow.axis];
    }
    std::vector<Expr> accesses = plan.loads(members[m].nest);
    for (const BufferPtr& result : nest.results)
      accesses.push_back(make_load(result, nest.axis_variables()));
    std::vector<BufferPtr> touched = block.warm;
    for (const Expr& access : accesses) {
      if (std::ranges::count(touched, buffer_of(access)) > 0) continue;
      touched.push_back(buffer_of(access));
      block.block_bytes += by_guess([&](Guess guess) {
        double share = builder.bytes(*buffer_of(access), guess);
        for (const SharedAxis& each : cut) {
          if (uses(access, nest.axes[members[m].follows.at(each.axis).axis]))
            share /= blocks_along(builder, root_nest, each, guess);
        }
        return share;
      });
    }
    // Each block writes a producer's results to the same memory.
    if (m > 0) block.warm.insert(block.warm.end(), nest.results.begin(), nest.results.end());
    parts[m].group = block;
    block.warm = std::move(touched);
  }
  for (RemainingLoops& part : parts) part.group->block_bytes = block.block_bytes;
  return parts;
}

}  // namespace texc::autoschedule
