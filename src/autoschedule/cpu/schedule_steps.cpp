// Every recurrence gets loops of this shape:
//
//     parallel for task in blocks of the independent axes:
//       for blocks of time:
//         what feeds those steps
//         for t in the block:
//           the step
//         what reads those steps
//       what reads the last step
//
// The candidates differ in the two kinds of block. With no block of the independent axes, each nest
// may fork for itself instead, which pays if a step is long.

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include "autoschedule/analysis/step_group.h"
#include "autoschedule/cpu/packing.h"
#include "autoschedule/cpu/rules.h"
#include "autoschedule/cpu/search.h"
#include "ir/integer_ops.h"
#include "ir/linear.h"
#include "schedule/axis_ranges.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

using Place = StepGroup::Place;

/// Each step waits for the one before: so long for each operation in a row, and for its store.
constexpr double cycles_per_depth = 3;
constexpr double cycles_per_store = 10;
/// The steps in a block of time, where there is one. A vector of them fills a cache line.
constexpr auto time_blocks = std::to_array<std::int64_t>({1, 16, 128});

struct Blocks {
  /// The first so many shared axes are cut: the last of those into `extent` steps, and the others
  /// into single ones.
  std::size_t cut_axes = 0;
  std::int64_t extent = 0;
  std::int64_t steps = 1;
  ByGuess price = {};
  bool is_parallel = false;
};

class StepScheduler {
 public:
  StepScheduler(ScheduleBuilder& builder, NestId id)
      : builder_(builder), plan_(builder.plan()), id_(id), group_(plan_, id) {}

  std::vector<RemainingLoops> run() {
    const auto cache = static_cast<double>(builder_.target().l2_bytes);
    lanes_axis_ = axis_for_lanes();
    if (lanes_axis_) turn_results();
    group_.add_readers(builder_, lanes_axis_ ? 0 : cache);
    if (lanes_axis_) turn_operands();
    group_.add_producers(builder_, cache);
    shared_ = group_.shared_axes(plan_);
    if (const auto lanes = std::ranges::find(shared_, lanes_axis_); lanes != shared_.end())
      std::rotate(lanes, lanes + 1, shared_.end());
    return write(choose_blocks());
  }

 private:
  const Nest& recurrence() const { return plan_[id_]; }

  std::vector<NestId> nests_at(Place place) const {
    std::vector<NestId> found;
    for (const auto& [id, member] : group_.members) {
      if (member.place == place && !plan_[id].is<Recurrence>()) found.push_back(id);
    }
    return found;
  }

  /// Whether one step is a whole block of some member's.
  bool has_long_steps() const {
    return std::ranges::any_of(group_.members,
                               [](const auto& each) { return each.second.pace > 1; });
  }

  /// Where the rows of a step lie along time, or are very short, lanes must go across an
  /// independent axis instead.
  std::optional<std::size_t> axis_for_lanes() {
    constexpr double least_lanes = 4;
    for (const NestId id : nests_at(Place::Step)) {
      const Nest& nest = plan_[id];
      const StepGroup::Member& member = group_.members.at(id);
      if (nest.is_pinned || nest.is_open() || nest.is<Order>() || nest.axes.empty())
        return std::nullopt;
      const std::size_t last = nest.axes.size() - 1;
      const bool is_time =
          member.axes[0] == last || std::ranges::count(member.inner_times, last) > 0;
      if (!is_time && builder_.points({nest.axes[last]}) > least_lanes) return std::nullopt;
    }
    const std::vector<std::size_t> shared = group_.shared_axes(plan_);
    const auto extent = [&](std::size_t a) { return builder_.points({recurrence().axes[a]}); };
    const auto longest = std::ranges::max_element(shared, {}, extent);
    if (longest == shared.end() || extent(*longest) < least_lanes) return std::nullopt;
    const auto has_it_last = [&](NestId id) {
      return group_.members.at(id).axes[*longest] == plan_[id].axes.size() - 1;
    };
    return std::ranges::all_of(nests_at(Place::Step), has_it_last) ? std::nullopt
                                                                   : std::optional(*longest);
  }

  void store_last(NestId id, std::size_t last) {
    const Loops order = lay_out_last(builder_, id, last);
    if (!plan_[id].is<Scan>()) builder_.reorder(order);
  }

  void turn_results() {
    builder_.explain("The lanes of {} go across {}, so its step stores that last.",
                     recurrence().name, name_of(recurrence().axes[*lanes_axis_]));
    for (const NestId id : nests_at(Place::Step)) {
      if (!obstacle_to_layout(plan_, id).empty()) builder_.cache_write(id, "_copy");
      store_last(id, group_.members.at(id).axes[*lanes_axis_].value());
    }
  }

  /// The step reads from copies that have the lanes' axis last.
  void turn_operands() {
    for (const NestId id : nests_at(Place::Step)) {
      const Expr along = plan_[id].axes[group_.members.at(id).axes[*lanes_axis_].value()];
      for (const Expr& load : std::vector(plan_.loads(id))) {
        const BufferPtr source = buffer_of(load);
        const std::optional<NestId> writer = plan_.writer(source);
        const int d = position(load->operands, along);
        const auto is_served = [&](const Expr& other) {
          return buffer_of(other) != source ||
                 (is_predictable(other) && other->operands[d].same_as(along));
        };
        if (d < 0 || d + 1 == std::ssize(load->operands) || position(plan_.loads(id), load) < 0 ||
            (writer && (group_.members.contains(*writer) || plan_[*writer].is_open())) ||
            !std::ranges::all_of(plan_.loads(id), is_served))
          continue;
        const NestId copy = builder_.cache_read(source, {id}, "_turned");
        store_last(copy, static_cast<std::size_t>(d));
        if (!builder_.is_constant(copy)) group_.add_producer(plan_, copy);
      }
    }
  }

  /// The extent of a block along one of the recurrence's axes, or 0 for all of it.
  std::int64_t block_along(const Blocks& blocks, std::size_t a) const {
    const auto place = static_cast<std::size_t>(std::ranges::find(shared_, a) - shared_.begin());
    if (place >= blocks.cut_axes) return 0;
    return place + 1 == blocks.cut_axes ? blocks.extent : 1;
  }

  RemainingLoops part_of(NestId id, const StepGroup::Member& member, const Blocks& blocks) const {
    RemainingLoops part = RemainingLoops::whole(plan_, id);
    part.may_factor = false;
    for (std::size_t a = 0; a < member.axes.size(); ++a) {
      const std::int64_t steps = member.place == Place::Step ? 1 : blocks.steps;
      if (member.axes[a])
        part.axes[*member.axes[a]].extent = a == 0 ? steps * member.pace : block_along(blocks, a);
    }
    for (const std::size_t d : member.inner_times) part.axes[d].extent = 1;
    return part;
  }

  /// How many times a nest runs to cover all its axes.
  double runs_of(const RemainingLoops& part, Guess guess) {
    double runs = 1;
    for (std::size_t d = 0; d < part.axes.size(); ++d) {
      if (part.axes[d].extent == 0) continue;
      runs *= std::ceil(builder_.points({plan_[part.nest].axes[d]}, guess) /
                        static_cast<double>(part.axes[d].extent));
    }
    return runs;
  }

  /// What one run touches of a buffer.
  double bytes_in_run(const RemainingLoops& part, const Expr& access, Guess guess) {
    double bytes = builder_.bytes(*buffer_of(access), guess);
    for (std::size_t d = 0; d < part.axes.size(); ++d) {
      const Axis& axis = plan_[part.nest].axes[d];
      if (part.axes[d].extent > 0 && uses(access, axis))
        bytes *= std::min(static_cast<double>(part.axes[d].extent) / builder_.points({axis}, guess),
                          1.0);
    }
    return bytes;
  }

  /// An operand that differs from step to step may be the same in each block along the axis `a`, as
  /// attention's keys are for all queries. It is then prepared once for all of them.
  void share_among_tasks(RemainingLoops& part, std::size_t a, std::int64_t extent) {
    const Nest& nest = plan_[part.nest];
    const std::optional<std::size_t> own = group_.members.at(part.nest).axes[a];
    if (!own) return;
    const Axis& axis = nest.axes[*own];
    const auto is_shared = [&](const Expr& load) {
      return uses(load, part.group->block_axis) && !uses(load, axis);
    };
    if (!nest.reduces() || std::ranges::none_of(plan_.loads(part.nest), is_shared)) return;
    part.group->block_axis = axis;
    part.group->blocks_in_batch = by_guess([&](Guess guess) {
      return std::ceil(builder_.points({axis}, guess) / static_cast<double>(extent));
    });
  }

  std::vector<RemainingLoops> parts_of(const Blocks& blocks) {
    std::vector<RemainingLoops> parts;
    RemainingLoops::Group common{.may_fork = blocks.cut_axes == 0};
    for (const NestId id : std::views::reverse(plan_.order())) {
      const auto member = group_.members.find(id);
      if (member == group_.members.end() || plan_[id].is<Recurrence>()) continue;
      const RemainingLoops& part = parts.emplace_back(part_of(id, member->second, blocks));
      std::vector<Expr> accesses{make_load(plan_[id].results.front(), plan_[id].written_index())};
      for (const Expr& load : plan_.loads(id)) {
        const std::optional<NestId> writer = plan_.writer(buffer_of(load));
        const bool is_made = writer && group_.members.contains(*writer);
        if (is_made) common.warm.push_back(buffer_of(load));
        if (!is_made) accesses.push_back(load);
      }
      if (kept_result(plan_, plan_[id].results.front())->kind == Buffer::Kind::Scratch)
        common.warm.push_back(plan_[id].results.front());
      for (const Expr& access : accesses)
        common.block_bytes +=
            by_guess([&](Guess guess) { return bytes_in_run(part, access, guess); });
    }
    for (RemainingLoops& part : parts) {
      const std::optional<std::size_t> time = group_.members.at(part.nest).axes.front();
      part.group = common;
      part.group->block_axis =
          time ? Expr(plan_[part.nest].axes[*time]) : Expr(recurrence().axes.front());
      part.group->blocks = runs_of(part, Guess::Large);
      part.group->blocks_in_batch = {part.group->blocks, runs_of(part, Guess::Modest)};
      if (blocks.cut_axes > 0) share_among_tasks(part, shared_[blocks.cut_axes - 1], blocks.extent);
    }
    return parts;
  }

  double tasks_of(const Blocks& blocks, Guess guess) {
    double tasks = 1;
    for (std::size_t i = 0; i < blocks.cut_axes; ++i) {
      tasks *= std::max(builder_.points({recurrence().axes[shared_[i]]}, guess) /
                            static_cast<double>(block_along(blocks, shared_[i])),
                        1.0);
    }
    return tasks;
  }

  /// What a nest's own price leaves out. Where each forks for itself, what one thread writes is
  /// mostly read by another. And what tasks share, but steps do not, has left the L2 cache.
  ByGuess price_of_far_data(const RemainingLoops& part) {
    const Nest& nest = plan_[part.nest];
    const Machine& machine = machine_of(builder_.target());
    ByGuess price;
    const auto add = [&](const Expr& access, double speed) {
      price += by_guess([&](Guess guess) { return bytes_in_run(part, access, guess) / speed; });
    };
    if (part.may_fork() && builder_.target().threads > 1)
      add(make_load(nest.results.front(), nest.written_index()), machine.memory.bytes_per_cycle);
    const std::optional<std::size_t> time = group_.members.at(part.nest).axes.front();
    for (const Expr& load : plan_.loads(part.nest)) {
      if (time && uses(load, nest.axes[*time]) && !uses(load, part.group->block_axis))
        add(load, machine.l3.bytes_per_cycle);
    }
    return price;
  }

  Blocks priced(Blocks blocks) {
    ByGuess serial;
    for (const RemainingLoops& part : parts_of(blocks)) {
      const Nest& nest = plan_[part.nest];
      int depth = 0;
      for (const Expr& e : nest.expressions()) depth = std::max(depth, e->depth);
      const double wait = cycles_per_store + (nest.is_in_step ? cycles_per_depth * depth : 0);
      const ByGuess each = price_of_part(builder_, part) + price_of_far_data(part);
      serial +=
          by_guess([&](Guess guess) { return soft_max(each[guess], wait) * runs_of(part, guess); });
    }
    const ByGuess shared = by_guess([&](Guess guess) {
      return parallel_time(builder_.target(), serial[guess], tasks_of(blocks, guess));
    });
    blocks.is_parallel = shared.mean() < serial.mean();
    blocks.price = blocks.is_parallel ? shared : serial;
    return blocks;
  }

  /// For one shared axis: an equal share for each thread, and then ever smaller blocks.
  std::vector<std::int64_t> extents_for(std::size_t place) {
    const Axis& axis = recurrence().axes[shared_[place]];
    const auto is_row = [&](NestId id) {
      const Nest& nest = plan_[id];
      const std::size_t last =
          nest.storage.layout.empty() ? nest.axes.size() - 1 : nest.storage.layout.back().axis;
      return group_.members.at(id).axes[shared_[place]] == last;
    };
    const auto narrowest = static_cast<std::int64_t>(size_of(recurrence().results.front()->dtype));
    const std::int64_t least = std::ranges::any_of(nests_at(Place::Step), is_row)
                                   ? builder_.target().vector_bytes / narrowest
                                   : 1;
    const auto whole = std::llround(builder_.points({axis}));
    std::vector<std::int64_t> extents;
    if (range_of(axis) == Range::Constant)
      extents.push_back(round_up(ceil_div(whole, builder_.target().threads), least));
    // Products in a long step want whole tiles, of four rows or of six.
    const std::int64_t longest = has_long_steps() ? 768 : 1024;
    for (std::int64_t extent = longest; extent >= 1; extent /= 4) {
      const std::int64_t own = std::max(extent, least);
      if (own < (extents.empty() ? whole : extents.back())) extents.push_back(own);
    }
    std::erase_if(extents, [&](std::int64_t extent) { return extent >= whole; });
    return extents;
  }

  /// One kind of block is settled after the other.
  Blocks choose_blocks() {
    const bool cuts_time =
        (!nests_at(Place::Before).empty() || !nests_at(Place::After).empty()) && !has_long_steps();
    const std::int64_t default_steps = cuts_time ? time_blocks[1] : 1;
    std::vector<Blocks> candidates{priced({.steps = default_steps})};
    const auto best = [&] {
      return std::ranges::min(candidates, {}, [](const Blocks& each) { return each.price.mean(); });
    };
    for (std::size_t place = 0; place < shared_.size(); ++place) {
      // Blocks that shrink get dearer for good once they have clearly begun to.
      double before = INFINITY;
      for (const std::int64_t extent : extents_for(place)) {
        const double price =
            candidates.emplace_back(priced({place + 1, extent, default_steps})).price.mean();
        if (price > 1.1 * std::exchange(before, price)) break;
      }
      if (best().cut_axes == place + 1 && best().extent > 1) break;
    }
    for (const std::int64_t steps : time_blocks) {
      if (cuts_time && steps != default_steps)
        candidates.push_back(priced({best().cut_axes, best().extent, steps}));
    }
    std::vector<double> prices;
    prices.reserve(candidates.size());
    for (const Blocks& each : candidates) prices.push_back(each.price.mean());
    return candidates[builder_.choose(id_, "the blocks of steps", prices)];
  }

  /// Returns the loop over tasks, if there is one.
  std::optional<LoopId> write_tasks(const Blocks& blocks) {
    if (blocks.cut_axes == 0) return std::nullopt;
    Loops outer;
    for (std::size_t i = 0; i < blocks.cut_axes; ++i)
      outer.push_back({id_, recurrence().axes[shared_[i]]});
    if (blocks.extent > 1)
      outer.back() = builder_.split_into_blocks(outer.back(), blocks.extent).outer;
    builder_.move_outermost(outer);
    LoopId task = builder_.fuse(outer, "task");
    double points = 0;
    for (const NestId id : group_.members | std::views::keys) points += builder_.points(plan_[id]);
    if (blocks.is_parallel)
      share_among_threads(builder_, task, blocks.price.large * builder_.target().threads / points);
    return task;
  }

  void join_last_readers(const LoopId& task, const Blocks& blocks,
                         std::vector<RemainingLoops>& parts) {
    for (const auto& [id, member] :
         group_.last_readers(plan_, std::span(shared_).first(blocks.cut_axes))) {
      RemainingLoops& part = parts.emplace_back(part_of(id, member, blocks));
      part.group = RemainingLoops::Group{task, {}, recurrence().axes.front(), 1, {1, 1}, {}, {}};
      builder_.apply<compute_with>(id, task);
    }
  }

  std::vector<RemainingLoops> write(const Blocks& blocks) {
    std::vector<RemainingLoops> parts = parts_of(blocks);
    builder_.explain("{} runs its steps in order{}.", recurrence().name,
                     blocks.cut_axes > 0 ? ", for one block of its other axes at a time" : "");
    const std::optional<LoopId> task = write_tasks(blocks);
    SplitLoops time{{id_, recurrence().axes.front()}, {id_, recurrence().axes.front()}};
    if (blocks.steps > 1) time = builder_.split_into_blocks(time.outer, blocks.steps);

    for (const NestId id : group_.readers) builder_.apply<compute_with>(id, time.outer);
    for (RemainingLoops& part : parts) {
      const StepGroup::Member& member = group_.members.at(part.nest);
      const NestId around = member.recurrence;
      const std::optional<LoopId> level =
          member.place == Place::Step ? (around == id_ ? time.inner : plan_.loop_at(around, 0))
          : member.axes.front()       ? time.outer
                                      : task;
      if (!level) {
        part = RemainingLoops::whole(plan_, part.nest);
        continue;
      }
      part.group->level = *level;
      const bool is_placed = keeper_of(plan_, part.nest) || plan_[part.nest].is_open();
      if (!is_placed) builder_.apply<compute_at>(part.nest, *level);
    }
    if (task) join_last_readers(*task, blocks, parts);
    return parts;
  }

  ScheduleBuilder& builder_;
  const Plan& plan_;
  NestId id_;
  StepGroup group_;
  std::optional<std::size_t> lanes_axis_;
  std::vector<std::size_t> shared_;  ///< The axes that blocks may cut, outermost first.
};

}  // namespace

std::vector<RemainingLoops> schedule_steps(ScheduleBuilder& builder) {
  std::vector<RemainingLoops> parts;
  for (const NestId id : std::vector(builder.plan().order())) {
    if (builder.plan()[id].is<Recurrence>() && !builder.plan()[id].is_in_step)
      std::ranges::move(StepScheduler(builder, id).run(), std::back_inserter(parts));
  }
  return parts;
}

}  // namespace texc::autoschedule
