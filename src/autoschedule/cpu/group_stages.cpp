// A group is a root nest and the producers that are computed, a block at a time, inside its outer
// loops. The blocks run along the root's *shared* axes: those that every member follows, so that
// no block repeats another's work, but for a stencil's halo.

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <ranges>

#include "autoschedule/cpu/register_tile.h"
#include "autoschedule/cpu/rules.h"
#include "autoschedule/cpu/weights.h"
#include "base/diagnostics.h"
#include "ir/integer_ops.h"
#include "ir/linear.h"
#include "schedule/cost.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

/// A block is this many times as long as its halo, so that little is computed twice.
constexpr std::int64_t block_per_halo = 16;
constexpr std::int64_t max_halo = 16;
/// A contraction's block has this many rows, to reuse each panel that it fetches. Tiles of 2, 3, 4,
/// 6, 8 and 12 rows all divide it.
constexpr std::int64_t contraction_rows = 48;
/// A block along the contiguous axis is this many bytes wide.
constexpr std::int64_t column_block_bytes = 256;
/// A reduction that does this many operations per element stored hardly notices its traffic.
constexpr double compute_bound_reuse = 32;
/// An intermediate of up to this many L2 caches stays in the shared cache.
constexpr double shared_cache_share = 8;
/// A group is one function, and the time to compile that grows faster than its size.
constexpr std::size_t max_members = 24;
constexpr int max_instructions = 800;

/// A member's axis moves `scale` steps for each of the root's, and reaches `halo` further.
struct Follow {
  std::size_t axis;
  std::int64_t scale = 1;
  std::int64_t halo = 0;
};
/// By the root's axis.
using Follows = std::map<std::size_t, Follow>;

struct Group {
  std::vector<NestId> members;  ///< The root first.
  std::vector<std::size_t> shared;
  int instructions = 0;
};

std::size_t contiguous_axis(const Nest& nest) {
  return nest.storage.layout.empty() ? nest.axes.size() - 1 : nest.storage.layout.back().axis;
}

class Grouper {
 public:
  explicit Grouper(ScheduleBuilder& builder) : builder_(builder), plan_(builder.plan()) {}

  std::vector<RemainingLoops> run() {
    for (const NestId id : plan_.order()) {
      double& work = upstream_work_[id] = builder_.points(plan_[id]);
      for (const Expr& load : plan_.loads(id)) {
        if (const auto producer = plan_.producer(buffer_of(load)))
          work = std::max(work, upstream_work_[*producer]);
      }
    }
    for (const NestId id : std::views::reverse(plan_.order())) {
      if (!join_readers(id)) start_group(id);
    }
    std::vector<RemainingLoops> unscheduled;
    for (const Group& group : groups_) {
      if (group.members.size() == 1) {
        unscheduled.push_back(RemainingLoops::whole(plan_, group.members.front()));
      } else {
        write(group, unscheduled);
      }
    }
    return unscheduled;
  }

 private:
  std::int64_t extent(const Axis& axis) const { return builder_.estimate(axis.hi() - axis.lo()); }
  static bool is_fixed(const Axis& axis) { return is_const(axis.lo()) && is_const(axis.hi()); }

  double bytes(const Nest& nest) const {
    double each = 0;
    for (const BufferPtr& result : nest.results)
      each += static_cast<double>(size_of(result->dtype));
    return each * builder_.points(nest.axes);
  }

  void start_group(NestId id) {
    const Nest& nest = plan_[id];
    Group group{{id}, {}, instruction_count(nest.expressions())};
    for (std::size_t d = 0; d < nest.axes.size() && !nest.is_pinned && !nest.is_open(); ++d) {
      if (nest.scan_axis() == d || is_const(nest.axes[d].hi(), 1)) continue;
      group.shared.push_back(d);
      follows_[id][d] = {d};
    }
    std::ranges::stable_sort(group.shared, {},
                             [&](std::size_t d) { return nest.loop_of(nest.axes[d]); });
    group_of_[id] = groups_.size();
    groups_.push_back(std::move(group));
  }

  /// How far `index` reaches either side of `leader` times a constant; nothing if it is not so.
  struct Reach {
    std::int64_t scale;
    std::int64_t lowest;
    std::int64_t highest;
  };
  static std::optional<Reach> reach_of(const Expr& index, const Nest& reader, const Expr& leader) {
    const Linear sum = Linear::of(index);
    Reach reach{sum.coefficient_of(leader), sum.constant, sum.constant};
    for (const auto& [atom, coefficient] : sum.terms) {
      if (atom.same_as(leader)) continue;
      const auto window = std::ranges::find_if(
          reader.reduce_axes, [&, &a = atom](const Axis& axis) { return axis.same_as(a); });
      if (window == reader.reduce_axes.end() || !is_fixed(*window)) return std::nullopt;
      const std::int64_t first = coefficient * window->lo()->value;
      const std::int64_t last = coefficient * (window->hi()->value - 1);
      reach.lowest += std::min(first, last);
      reach.highest += std::max(first, last);
    }
    return reach.scale > 0 ? std::optional(reach) : std::nullopt;
  }

  std::optional<Follow> follow_of(NestId id, std::size_t root_axis, std::size_t d) {
    std::optional<Reach> all;
    for (const NestId reader : plan_.readers(id)) {
      const Follow& leader = follows_[reader].at(root_axis);
      for (const Expr& load : plan_.loads(reader)) {
        if (!plan_[id].writes(buffer_of(load))) continue;
        std::optional<Reach> reach =
            reach_of(load->operands[d], plan_[reader], plan_[reader].axes[leader.axis]);
        if (!reach) return std::nullopt;
        reach->highest += reach->scale * leader.halo;
        reach->scale *= leader.scale;
        if (all && all->scale != reach->scale) return std::nullopt;
        all = !all ? *reach
                   : Reach{all->scale, std::min(all->lowest, reach->lowest),
                           std::max(all->highest, reach->highest)};
      }
    }
    if (!all || all->highest - all->lowest > max_halo || plan_[id].scan_axis() == d)
      return std::nullopt;
    return Follow{d, all->scale, all->highest - all->lowest};
  }

  bool is_worth_fusing(const Group& group, NestId id, const std::vector<std::size_t>& shared) {
    const Nest& root = plan_[group.members.front()];
    const Nest& nest = plan_[id];
    const Target& target = builder_.target();
    // Something small, such as a scale per channel, must not decide how the root is cut.
    if (shared.size() < group.shared.size() && 16 * upstream_work_[id] < builder_.points(root.axes))
      return false;
    // A contraction cuts itself better than a group would, unless that leaves much in memory.
    for (const Nest* heavy : {&root, &nest}) {
      const bool is_compute_bound =
          builder_.points(*heavy) >
          compute_bound_reuse * std::max(builder_.points(nest.axes), builder_.points(root.axes));
      const bool is_small = std::max(bytes(nest), upstream_bytes(id)) <
                            shared_cache_share * static_cast<double>(target.l2_bytes);
      // Padding is not worth the risk that unknown sizes leave too few blocks.
      const bool is_risky =
          !nest.reduces() && !std::ranges::all_of(root.axes, is_fixed) && upstream_bytes(id) == 0;
      if (is_compute_bound && (is_small || is_risky) && group.members.size() == 1) return false;
    }
    // An unknown batch may be of one, and a contraction must not be left to a single thread.
    const auto contracts = [&](NestId member) {
      return plan_[member].reduces() && !tile_of(member).packed.empty();
    };
    if (shared == std::vector<std::size_t>{0} && root.axes.size() > 2 && !is_fixed(root.axes[0]) &&
        (contracts(id) || std::ranges::any_of(group.members, contracts))) {
      return false;
    }
    double blocks = 1;
    double whole_blocks = 1;  // Counting a short last block as the part that it is.
    for (const std::size_t d : shared) {
      const double count = std::max(static_cast<double>(extent(root.axes[d])) /
                                        static_cast<double>(least_block(group, d, &id)),
                                    1.0);
      blocks *= std::ceil(count);
      whole_blocks *= count;
    }
    const double threads = target.threads;
    return blocks >= 4 * threads ||
           (blocks > 1 && std::ceil(blocks / threads) * threads <= 1.15 * whole_blocks);
  }

  double upstream_bytes(NestId id) const {
    double most = 0;
    for (const Expr& load : plan_.loads(id)) {
      if (const auto producer = plan_.producer(buffer_of(load)))
        most = std::max(most, bytes(plan_[*producer]));
    }
    return most;
  }

  bool join_readers(NestId id) {
    const Nest& nest = plan_[id];
    const std::vector<NestId> readers = plan_.readers(id);
    if (nest.is_output() || nest.is_pinned || nest.is_open() || readers.empty()) return false;
    if (builder_.is_constant(id) != builder_.is_constant(readers.front())) return false;
    const std::size_t which = group_of_.at(readers.front());
    Group& group = groups_[which];
    const auto is_inside = [&](NestId reader) { return group_of_.at(reader) == which; };
    const int instructions = group.instructions + instruction_count(nest.expressions());
    if (!std::ranges::all_of(readers, is_inside) || group.members.size() >= max_members ||
        instructions > max_instructions) {
      return false;
    }
    if (stands_alone(id) || stands_alone(group.members.front())) return false;

    std::vector<std::size_t> shared;
    for (const std::size_t root_axis : group.shared) {
      for (std::size_t d = 0; d < nest.axes.size(); ++d) {
        const std::optional<Follow> follow = follow_of(id, root_axis, d);
        if (follow && !is_packed_along(id, d) &&
            !is_packed_along(group.members.front(), root_axis) &&
            follows_[id].emplace(root_axis, *follow).second)
          shared.push_back(root_axis);
      }
    }
    if (shared.empty() || !is_worth_fusing(group, id, shared)) {
      follows_[id].clear();
      return false;
    }
    group.shared = std::move(shared);
    group.members.push_back(id);
    group.instructions = instructions;
    group_of_[id] = which;
    return true;
  }

  const RegisterTile& tile_of(NestId id) {
    if (!tiles_.contains(id))
      tiles_.emplace(id, choose_register_tile(builder_, RemainingLoops::whole(plan_, id)));
    return tiles_.at(id);
  }

  /// A contraction with packed weights runs at full speed on its own. Blocks would give it edges,
  /// and each would fetch all the weights again.
  bool stands_alone(NestId id) {
    if (!plan_[id].reduces() || !has_weights(builder_, id)) return false;
    const RegisterTile& tile = tile_of(id);
    const auto is_shared = [&](const Access& read) { return !read.moves(*tile.tiling.vector); };
    return packs_weights(builder_, tile) && std::ranges::any_of(tile.analysis.reads, is_shared);
  }

  /// Blocks along such an axis would each pack their operand again.
  bool is_packed_along(NestId id, std::size_t d) {
    if (!plan_[id].reduces()) return false;
    const RegisterTile& tile = tile_of(id);
    return !tile.packed.empty() &&
           tile.analysis.dimensions[tile.tiling.vector.value()].axis.same_as(plan_[id].axes[d]);
  }

  /// The block that a member needs along one of its axes to run at full speed.
  std::int64_t block_needed(const Group& group, NestId id, const Follow& follow) {
    const Nest& nest = plan_[id];
    const std::int64_t columns =
        column_block_bytes / static_cast<std::int64_t>(size_of(nest.results.front()->dtype));
    const std::int64_t for_halo =
        std::max<std::int64_t>(block_per_halo * follow.halo / follow.scale, 1);
    if (!nest.reduces()) {
      // A value per row is cheap even without vectors.
      const bool is_row_value =
          builder_.points(nest.axes) * 16 < builder_.points(plan_[group.members.front()].axes);
      return follow.axis == contiguous_axis(nest) && !is_row_value ? std::max(columns, for_halo)
                                                                   : for_halo;
    }
    const RegisterTile& tile = tile_of(id);
    for (std::size_t d = 0; d < tile.analysis.dimensions.size(); ++d) {
      if (!tile.analysis.dimensions[d].axis.same_as(nest.axes[follow.axis])) continue;
      const std::int64_t width = tile.tiling.cuts[d].tile;
      if (d == tile.tiling.vector) return round_up(std::max(columns, for_halo), width);
      if (tile.is_row(d) && tile.analysis.is_pure(*tile.tiling.vector) && !tile.packed.empty()) {
        const double inner_rows = tile.analysis.points(
            [&](std::size_t other) { return other > d && tile.is_row(other); });
        if (inner_rows == 1) return contraction_rows;
        return round_up(
            std::max(for_halo, static_cast<std::int64_t>(std::ceil(contraction_rows / inner_rows))),
            width);
      }
      return round_up(for_halo, width);
    }
    return for_halo;
  }

  std::int64_t least_block(const Group& group, std::size_t root_axis,
                           const NestId* newcomer = nullptr) {
    std::vector<NestId> members = group.members;
    if (newcomer != nullptr) members.push_back(*newcomer);
    std::int64_t block = 1;
    for (const NestId id : members)
      block = std::max(block, block_needed(group, id, follows_[id].at(root_axis)));
    return block;
  }

  /// The least blocks that the members need, grown from the innermost axis outwards while all that
  /// a block touches stays in the L1 cache. A contiguous axis grows further, for long runs in
  /// memory.
  std::vector<std::int64_t> choose_blocks(const Group& group) {
    const Nest& root = plan_[group.members.front()];
    double footprint = 0;
    for (const NestId id : group.members) footprint += bytes(plan_[id]);
    footprint *= 2;  // The inputs are about as much again.
    std::vector<std::int64_t> blocks;
    double count = 1;
    for (const std::size_t d : group.shared) {
      const Axis& axis = root.axes[d];
      blocks.push_back(is_fixed(axis) ? std::min(least_block(group, d), extent(axis))
                                      : least_block(group, d));
      footprint *= static_cast<double>(blocks.back()) / static_cast<double>(extent(axis));
      count *= static_cast<double>(ceil_div(extent(axis), blocks.back()));
    }
    const Target& target = builder_.target();
    for (std::size_t i = blocks.size(); i-- > 0;) {
      const Axis& axis = root.axes[group.shared[i]];
      const bool is_contiguous =
          group.shared[i] == contiguous_axis(root) && blocks[i] > contraction_rows;
      const auto room = static_cast<double>(is_contiguous ? target.l2_bytes : target.l1_bytes) / 2;
      while (blocks[i] < extent(axis) && 2 * footprint <= room && count >= 8.0 * target.threads) {
        blocks[i] *= 2;
        count /= 2;
        footprint *= 2;
      }
      // Two blocks are better as one, which has fewer tails and halos.
      const auto pieces = static_cast<double>(ceil_div(extent(axis), blocks[i]));
      if (is_fixed(axis) && pieces <= 2 && count >= 4.0 * target.threads * pieces)
        blocks[i] = extent(axis);
      if (blocks[i] < extent(axis)) break;
    }
    return blocks;
  }

  void write(const Group& group, std::vector<RemainingLoops>& unscheduled) {
    const NestId root_id = group.members.front();
    const Nest& root = plan_[root_id];
    const std::vector<std::int64_t> blocks = choose_blocks(group);
    std::vector<std::string> names;
    double work = 0;
    for (const NestId id : group.members) {
      if (id != root_id) names.insert(names.begin(), plan_[id].name);
      work += builder_.points(plan_[id]);
    }
    builder_.explain("{} {} computed a block of {} at a time, and read while still in the cache.",
                     listed(names, "and"), names.size() == 1 ? "is" : "are", root.name);

    const std::size_t first = unscheduled.size();
    for (const NestId id : group.members) unscheduled.push_back(RemainingLoops::whole(plan_, id));
    Loops outer;
    double batches = 1;  // The blocks of all but the last axis that is cut.
    double last_count = 1;
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      const std::size_t d = group.shared[i];
      const Axis& axis = root.axes[d];
      if (is_fixed(axis) && blocks[i] >= extent(axis)) continue;
      const std::string stem = name_of(axis);
      outer.push_back({root_id, axis});
      unscheduled[first].axes[d].loop.reset();
      if (blocks[i] > 1) {
        const SplitLoops loops =
            builder_.split(outer.back(), blocks[i], stem + "_group", stem + "_local");
        outer.back() = loops.outer;
        unscheduled[first].axes[d].loop = loops.inner;
      }
      batches *= std::exchange(
          last_count, is_fixed(axis) ? static_cast<double>(ceil_div(extent(axis), blocks[i])) : 0);
      for (std::size_t m = 0; m < group.members.size(); ++m) {
        const Follow& follow = follows_[group.members[m]].at(d);
        unscheduled[first + m].axes[follow.axis].extent =
            (blocks[i] - 1) * follow.scale + follow.halo + 1;
        unscheduled[first + m].block_axis = plan_[group.members[m]].axes[follow.axis];
      }
    }
    if (outer.empty()) return;

    Loops order = outer;
    for (const Loop& loop : root.loops) {
      if (std::ranges::count(outer, LoopId{root_id, loop.axis}) == 0)
        order.push_back({root_id, loop.axis});
    }
    builder_.reorder(order);
    // Where whole batches share out evenly, a thread packs its batch's operands for itself.
    const double threads = builder_.target().threads;
    const auto packs = [&](NestId id) {
      return tiles_.contains(id) && !tiles_.at(id).packed.empty();
    };
    const bool by_batch = outer.size() > 1 && batches >= 2 * threads &&
                          std::ceil(batches / threads) * threads <= 1.05 * batches &&
                          std::ranges::any_of(group.members, packs);
    const LoopId task = builder_.fuse({outer.begin(), outer.end() - (by_batch ? 1 : 0)}, "task");
    const LoopId site = by_batch ? outer.back() : task;
    if (work > 4 * least_parallel_cycles) builder_.apply<parallel>(task);
    for (std::size_t m = 0; m < group.members.size(); ++m) {
      if (m > 0) builder_.apply<compute_at>(group.members[m], site);
      RemainingLoops& remaining = unscheduled[first + m];
      remaining.may_fork = false;
      remaining.block_loop = site;
      if (by_batch) remaining.batch_loop = task;
    }
  }

  ScheduleBuilder& builder_;
  const Plan& plan_;
  std::vector<Group> groups_;
  std::unordered_map<NestId, std::size_t> group_of_;
  std::unordered_map<NestId, Follows> follows_;
  std::unordered_map<NestId, double> upstream_work_;
  std::unordered_map<NestId, RegisterTile> tiles_;
};

}  // namespace

std::vector<RemainingLoops> group_stages(ScheduleBuilder& builder) {
  return Grouper(builder).run();
}

}  // namespace texc::autoschedule
