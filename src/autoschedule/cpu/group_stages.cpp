// Each nest that is left becomes the root of a group (group.h), which grows by one producer at a
// time. Each size that it reaches is a candidate, at the price of its blocks and of the rest alone.

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>
#include <unordered_set>

#include "autoschedule/cpu/group.h"
#include "autoschedule/cpu/rules.h"
#include "autoschedule/cpu/search.h"
#include "base/diagnostics.h"
#include "ir/integer_ops.h"
#include "ir/linear.h"
#include "schedule/axis_ranges.h"
#include "schedule/cost.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

/// A group is one function, and the time to compile that grows faster than its size.
constexpr int max_instructions = 800;
constexpr std::size_t max_members = 24;
/// A producer that makes the group dearer by less than this joins, as its own producers may repay
/// it.
constexpr double tolerated_loss = 1.1;

/// Whether no argument has all of its symbolic sizes, as many times.
bool outgrows_arguments(const Plan& plan, const Buffer& buffer) {
  const auto sizes_of = [](const Buffer& of) {
    std::multiset<std::uint64_t> sizes;
    for (const Expr& extent : of.shape) {
      for (const Expr& size : collect({extent}, Op::Var)) sizes.insert(size->rank);
    }
    return sizes;
  };
  const std::multiset<std::uint64_t> own = sizes_of(buffer);
  return !own.empty() &&
         std::ranges::none_of(plan.parameters.buffers(), [&](const BufferPtr& argument) {
           return std::ranges::includes(sizes_of(*argument), own);
         });
}

/// Whether its last axis counts long parts of a computed row. Those are meant to be made one at a
/// time, so the nest is a root, and not within a block of whole rows.
bool reduces_parts(const Plan& plan, const Nest& nest) {
  constexpr std::int64_t least_part = 128;
  if (!nest.reduces() || nest.axes.empty()) return false;
  const auto jumps = [&](const Expr& index) {
    return Linear::of(index).coefficient_of(nest.axes.back()) >= least_part;
  };
  const auto reads_parts = [&](const Expr& load) {
    return std::ranges::any_of(load->operands, jumps);
  };
  const auto is_computed = [&](const Expr& load) {
    return plan.producer(buffer_of(load)).has_value();
  };
  const std::vector<Expr> loads = collect(nest.operands, Op::Load);
  return std::ranges::any_of(loads, reads_parts) && std::ranges::any_of(loads, is_computed);
}

struct PricedGroup {
  Group group;
  ByGuess price;
};

class Grouper {
 public:
  Grouper(ScheduleBuilder& builder, const std::vector<RemainingLoops>& placed)
      : builder_(builder), plan_(builder.plan()) {
    for (const RemainingLoops& part : placed) taken_.insert(part.nest);
    for (const NestId id : plan_.order()) positions_.emplace(id, positions_.size());
  }

  std::vector<RemainingLoops> run() {
    std::vector<Group> groups;
    for (const NestId id : std::views::reverse(plan_.order())) {
      if (taken_.contains(id)) continue;
      for (const Group::Member& member : groups.emplace_back(choose_members(id)).members)
        taken_.insert(member.nest);
    }
    std::vector<RemainingLoops> unscheduled;
    for (const Group& group : groups)
      std::ranges::move(write(group), std::back_inserter(unscheduled));
    return unscheduled;
  }

 private:
  Group choose_members(NestId root) {
    std::vector<PricedGroup> sizes{{Group(plan_, root), {}}};
    std::set<std::size_t> waiting;  // By position, so that a nest's readers come before it.
    const auto add_producers = [&](NestId id) {
      for (const Expr& load : plan_.loads(id)) {
        if (const auto producer = plan_.producer(buffer_of(load)); producer && *producer != id)
          waiting.insert(positions_.at(*producer));
      }
    };
    const bool takes_all = needs_blocks(root);
    for (add_producers(root); !waiting.empty();) {
      const NestId id = plan_.order()[waiting.extract(std::prev(waiting.end())).value()];
      std::optional<Group> grown = with_member(sizes.back().group, id);
      if (!grown) continue;
      if (sizes.size() == 1) sizes.front().price = price_alone(root);
      const bool is_like_before = sizes.size() > 1 &&
                                  grown->shared.size() == sizes.back().group.shared.size() &&
                                  !plan_[id].reduces();
      const PricedGroup joined = is_like_before
                                     ? PricedGroup{*grown, price_of(*grown)}
                                     : std::ranges::min(propose_blocks(*grown), {}, mean_price);
      const double apart = (sizes.back().price + price_alone(id)).mean();
      if (joined.price.mean() > tolerated_loss * apart && !takes_all) continue;
      sizes.push_back(joined);
      add_producers(id);
    }
    if (sizes.size() == 1) return sizes.front().group;

    ByGuess left_out;
    for (std::size_t i = sizes.size(); i-- > 1;) {
      left_out += price_alone(sizes[i].group.members.back().nest);
      sizes[i - 1].price += left_out;
    }
    const Group& chosen = takes_all ? sizes.back().group : choose(root, "the group", sizes);
    return chosen.members.size() == 1 ? chosen
                                      : choose(root, "the group's blocks", propose_blocks(chosen));
  }

  /// Winograd's stages are up to nine times as large as the image. Once they outgrow the private
  /// caches, only blocks through all of them keep that from memory and from other cores.
  bool needs_blocks(NestId root) {
    const Target& target = builder_.target();
    return builder_.is_in_tiles(root) &&
           2 * builder_.bytes(*plan_[root].results.front(), Guess::Large) >
               static_cast<double>(target.threads * target.l2_bytes);
  }

  static double mean_price(const PricedGroup& candidate) { return candidate.price.mean(); }

  const Group& choose(NestId root, std::string_view what,
                      const std::vector<PricedGroup>& candidates) {
    std::vector<double> prices(candidates.size());
    std::ranges::transform(candidates, prices.begin(), mean_price);
    return candidates[builder_.choose(root, what, prices)].group;
  }

  std::optional<Group> with_member(Group group, NestId id) {
    const Nest& nest = plan_[id];
    int instructions = instruction_count(nest.expressions());
    for (const Group::Member& member : group.members)
      instructions += instruction_count(plan_[member.nest].expressions());
    const auto is_member = [&](NestId reader) { return group.contains(reader); };
    if (group.shared.empty() || nest.is_output() || nest.is_pinned || nest.is_open() ||
        taken_.contains(id) || !std::ranges::all_of(plan_.readers(id), is_member) ||
        builder_.is_constant(id) != builder_.is_constant(group.root()) ||
        group.members.size() >= max_members || instructions > max_instructions)
      return std::nullopt;

    if (reduces_parts(plan_, nest) && !reduces_parts(plan_, plan_[group.root()]))
      return std::nullopt;
    // Each part has its own packed operands.
    if (reduces_parts(plan_, plan_[group.root()]))
      return group.add(plan_, id, [](auto...) { return true; }) ? std::optional(std::move(group))
                                                                : std::nullopt;
    if (stands_alone(id) || stands_alone(group.root())) return std::nullopt;
    const auto may_cut = [&, root = group.root()](std::size_t d, std::size_t root_axis) {
      return !is_packed_along(id, d) && !is_packed_along(root, root_axis);
    };
    if (!group.add(plan_, id, may_cut) || idles_threads(group)) return std::nullopt;
    return group;
  }

  /// Whether its only blocks are the items of a batch, of which one alone may be large.
  bool idles_threads(const Group& group) const {
    const std::vector<Axis>& axes = plan_[group.root()].axes;
    const auto is_symbolic = [](const Axis& axis) { return !is_const(axis.hi()); };
    return builder_.target().threads > 1 && group.shared.size() == 1 &&
           builder_.is_batch(axes[group.shared.front().axis].hi()) &&
           std::ranges::count_if(axes, is_symbolic) > 1;
  }

  /// A contraction with packed weights runs at full speed on its own. Blocks would give it edges,
  /// and each would fetch all the weights again.
  bool stands_alone(NestId id) {
    const auto is_constant = [&](const Expr& load) { return builder_.reads_constant(load); };
    const auto is_unpacked = [&](const Expr& load) {
      const std::optional<NestId> producer = plan_.producer(buffer_of(load));
      return producer && builder_.is_kept_unfolded(*producer);
    };
    if (std::ranges::any_of(plan_.loads(id), is_unpacked)) return true;
    if (!plan_[id].reduces() || builder_.is_in_tiles(id) ||
        std::ranges::none_of(plan_.loads(id), is_constant))
      return false;
    const Candidate& best = alone(id);
    const auto is_shared = [&](const Access& read) { return !read.moves(*best.tiling.vector); };
    return packs_constant(builder_, best) && std::ranges::any_of(best.analysis->reads, is_shared);
  }

  /// Blocks along such an axis would each pack their operand again.
  bool is_packed_along(NestId id, std::size_t d) {
    if (!plan_[id].reduces()) return false;
    const Candidate& best = alone(id);
    return !best.tiling.packed.empty() &&
           best.analysis->dimensions[best.tiling.vector.value()].axis.same_as(plan_[id].axes[d]);
  }

  /// The best way to run a nest whole. The axes in `apart` are not merged with their neighbours.
  const Candidate& alone(NestId id, const std::vector<std::size_t>& apart = {}) {
    if (!alone_.contains({id, apart})) {
      RemainingLoops whole = RemainingLoops::whole(plan_, id);
      for (const std::size_t d : apart)
        whole.axes[d].extent = std::llround(builder_.points({plan_[id].axes[d]}));
      alone_.emplace(std::pair(id, apart), search(builder_, whole, Purpose::Estimate));
    }
    return alone_.at({id, apart});
  }

  /// An intermediate that outgrows the private caches also takes memory that must be cleared first.
  ByGuess price_alone(NestId id) {
    const Target& target = builder_.target();
    const Buffer& result = *plan_[id].results.front();
    const auto holding = [&](Guess guess) {
      const double bytes = plan_[id].is_output()
                               ? 0
                               : builder_.bytes(result, guess) *
                                     (outgrows_arguments(plan_, result) ? unknown_growth : 1);
      return std::max(bytes / target.threads - static_cast<double>(target.l2_bytes), 0.0) /
             machine_of(target).memory.bytes_per_cycle;
    };
    const ByGuess own = plan_[id].is<Order>()
                            ? price_of_part(builder_, RemainingLoops::whole(plan_, id))
                            : alone(id).price;
    return own + by_guess(holding);
  }

  /// On one thread, each member with the tile that it would have alone.
  ByGuess serial_price(const Group& group) {
    ByGuess block;
    for (const RemainingLoops& part : group.parts(builder_)) {
      if (plan_[part.nest].is<Order>()) {
        RemainingLoops serial = part;
        if (!serial.group) serial.group.emplace();
        block += price_of_part(builder_, serial);
        continue;
      }
      std::vector<std::size_t> apart;
      for (const Dimension& dimension : alone(part.nest).analysis->dimensions) {
        for (const LoopId& loop : dimension.loops | std::views::drop(1)) {
          const int d = position(plan_[part.nest].axis_variables(), loop.axis);
          if (d >= 0 && part.axes[d].extent > 0) apart.push_back(d);
        }
      }
      const Candidate& best = alone(part.nest, apart);
      Tiling tiling = best.tiling;
      tiling.is_parallel = tiling.prefetches = false;
      tiling.part = 0;
      block += CostModel(builder_, part, *best.analysis).price(tiling);
    }
    return by_guess([&](Guess guess) { return block[guess] * group.blocks(builder_, guess); });
  }

  ByGuess in_parallel(const Group& group, const ByGuess& serial) {
    return by_guess([&](Guess guess) {
      return parallel_time(builder_.target(), serial[guess], group.blocks(builder_, guess),
                           builder_.share_computed(group.root()));
    });
  }

  ByGuess price_of(const Group& group) {
    const ByGuess serial = serial_price(group);
    return std::min(serial, in_parallel(group, serial),
                    [](const ByGuess& a, const ByGuess& b) { return a.mean() < b.mean(); });
  }

  /// The least block along a shared axis that holds a tile of each member.
  std::int64_t least_block(const Group& group, std::size_t root_axis) {
    std::int64_t block = 1;
    for (const auto& [id, follows] : group.members) {
      if (plan_[id].is<Order>()) continue;
      const Candidate& best = alone(id);
      const Group::Follow& follow = follows.at(root_axis);
      for (std::size_t d = 0; d < best.analysis->dimensions.size(); ++d) {
        if (best.analysis->dimensions[d].axis.same_as(plan_[id].axes[follow.axis])) {
          // Along a row, a block is several cache lines wide, so that few of its vectors meet a
          // border.
          const bool is_row = d == best.tiling.vector &&
                              best.analysis->write.steps[d] == Step::Next &&
                              plan_[id].axes.size() > 1;
          const std::int64_t lines =
              is_row ? 4 * cache_line /
                           static_cast<std::int64_t>(size_of(plan_[id].results.front()->dtype))
                     : 1;
          block =
              std::max(block, ceil_div(round_up(lines, best.tiling.cuts[d].tile), follow.scale));
        }
      }
    }
    return block;
  }

  /// From the least blocks, doubles that of one axis at a time, the innermost first.
  std::vector<PricedGroup> propose_blocks(Group group) {
    const auto blocks_for = [&](std::size_t root_axis) {
      const Axis& axis = plan_[group.root()].axes[root_axis];
      const auto extent = std::llround(builder_.points({axis}));
      std::vector<std::int64_t> blocks;
      const bool is_known = range_of(axis) == Range::Constant;
      std::int64_t block = least_block(group, root_axis);
      for (; block < extent; block *= 2) blocks.push_back(block);
      blocks.push_back(is_known ? 0 : block);
      return blocks;
    };
    for (Group::SharedAxis& each : group.shared) each.block = blocks_for(each.axis).front();
    std::vector<PricedGroup> candidates{{group, price_of(group)}};
    const auto vary = [&](std::size_t i) {
      Group varied = std::ranges::min(candidates, {}, mean_price).group;
      const std::int64_t tried = varied.shared[i].block;
      for (const std::int64_t block : blocks_for(group.shared[i].axis)) {
        if (block == tried) continue;
        varied.shared[i].block = block;
        candidates.push_back({varied, price_of(varied)});
      }
    };
    // Parts are long already, so the rows that share their operands grow first.
    const std::size_t count = group.shared.size();
    const bool has_parts = reduces_parts(plan_, plan_[group.root()]);
    for (std::size_t i = 0; i < count; ++i) vary(has_parts ? i : count - 1 - i);
    return candidates;
  }

  /// Whether a task takes a whole batch of blocks. Where those share out evenly, a thread then
  /// packs its batch's operands for itself. Otherwise one core writes each copy, and others fetch
  /// it from there. The two prices are for one thread, and for a task for each block.
  bool shares_whole_batches(const Group& group, const std::vector<RemainingLoops>& parts,
                            double serial, double by_block) {
    double copied_bytes = 0;
    for (const RemainingLoops& part : parts) {
      if (!plan_[part.nest].reduces()) continue;
      const Candidate& best = alone(part.nest);
      for (const std::size_t i : best.tiling.packed)
        copied_bytes += builder_.bytes(*buffer_of(best.analysis->reads[i].load), Guess::Large);
    }
    const double moving = 2 * copied_bytes / machine_of(builder_.target()).memory.bytes_per_cycle;
    const ByGuess batches = by_guess([&](Guess guess) {
      return group.blocks(builder_, guess) / parts.front().group->blocks_in_batch[guess];
    });
    return batches.large > 1 && batches.large == batches.modest && copied_bytes > 0 &&
           parallel_time(builder_.target(), serial, batches.large) <
               std::sqrt(tolerated_loss) * by_block + moving;
  }

  /// Returns the root's loops over blocks, which go outermost. `root` keeps those within a block.
  Loops write_block_loops(const Group& group, RemainingLoops& root) {
    Loops outer;
    for (const auto& [d, block] : group.shared) {
      if (block == 0) continue;
      std::optional<LoopId>& inner = root.axes[d].loop;
      outer.push_back(std::exchange(inner, std::nullopt).value());
      if (block == 1) continue;
      const std::string stem = outer.back().name();
      const SplitLoops loops =
          builder_.split(outer.back(), block, stem + "_group", stem + "_local");
      outer.back() = loops.outer;
      inner = loops.inner;
    }
    builder_.move_outermost(outer);
    return outer;
  }

  std::vector<RemainingLoops> write(const Group& group) {
    std::vector<RemainingLoops> parts = group.parts(builder_);
    if (!parts.front().group) return parts;
    const ByGuess serial = serial_price(group);
    const Nest& root = plan_[group.root()];
    std::vector<std::string> names;
    for (const RemainingLoops& part : parts | std::views::drop(1) | std::views::reverse)
      names.push_back(plan_[part.nest].name);
    builder_.explain("{} {} computed a block of {} at a time, and read while still in the cache.",
                     listed(names, "and"), names.size() == 1 ? "is" : "are", root.name);

    const ByGuess shared = in_parallel(group, serial);
    const bool by_batch = shares_whole_batches(group, parts, serial.large, shared.large);
    const Loops outer = write_block_loops(group, parts.front());
    const LoopId task = builder_.fuse({outer.begin(), outer.end() - (by_batch ? 1 : 0)}, "task");
    double points = 0;
    for (const Group::Member& member : group.members) points += builder_.points(plan_[member.nest]);
    if (shared.mean() < serial.mean()) share_among_threads(builder_, task, serial.large / points);
    for (RemainingLoops& part : parts) {
      part.group->level = by_batch ? outer.back() : task;
      if (by_batch) part.group->batch_loop = task;
      if (part.nest != group.root()) builder_.apply<compute_at>(part.nest, part.group->level);
    }
    return parts;
  }

  ScheduleBuilder& builder_;
  const Plan& plan_;
  std::unordered_map<NestId, std::size_t> positions_;
  std::unordered_set<NestId> taken_;
  std::map<std::pair<NestId, std::vector<std::size_t>>, Candidate> alone_;
};

}  // namespace

std::vector<RemainingLoops> group_stages(ScheduleBuilder& builder,
                                         std::vector<RemainingLoops> placed) {
  std::vector<RemainingLoops> all = Grouper(builder, placed).run();
  std::ranges::move(placed, std::back_inserter(all));
  return all;
}

}  // namespace texc::autoschedule
