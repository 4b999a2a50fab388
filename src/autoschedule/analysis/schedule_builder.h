#pragma once

#include <fmt/core.h>

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "autoschedule/analysis/choices.h"
#include "autoschedule/analysis/size_guesses.h"
#include "ir/target.h"
#include "ir/walk.h"
#include "schedule/primitives/define.h"
#include "schedule/primitives/primitives.h"
#include "texc/schedule.h"

namespace texc::autoschedule {

using schedule::LoopId;
using schedule::Loops;
using schedule::NestId;

/// Sizes for which a different schedule would be much faster, and values that stand for them.
struct Variant {
  Expr condition = true;
  ir::Substitution guesses = {};
  std::string reason = {};
};

/// A schedule as the rules write it. Each directive is applied at once, so later rules see its
/// effect.
class ScheduleBuilder {
 public:
  ScheduleBuilder(schedule::Plan plain, const ir::Target& target, const Variant& variant,
                  Choices& choices);

  const schedule::Plan& plan() const { return plan_; }
  const ir::Target& target() const { return target_; }
  const Schedule& schedule() const { return schedule_; }
  bool is_variant() const { return !ir::is_const(assumed_, 1); }
  /// Whether the schedule is only for sizes at which `condition` holds.
  bool assumes(const Expr& condition) const {
    return ir::is_const(condition, 1) || condition.same_as(assumed_);
  }

  /// The value of an extent, with a guess for each symbolic size.
  std::int64_t estimate(const Expr& extent, Guess guess = Guess::Large) {
    return guesses_.estimate(extent, guess);
  }
  bool is_batch(const Expr& extent) const { return guesses_.is_batch(extent); }
  /// The estimated number of points in the ranges of `axes`.
  double points(const std::vector<Axis>& axes, Guess guess = Guess::Large);
  double points(const schedule::Nest& nest) { return points(nest.axes) * points(nest.reduce_axes); }

  double bytes(const ir::Buffer& buffer, Guess guess);
  ByGuess bytes(const ir::Buffer& buffer) {
    return by_guess([&](Guess guess) { return bytes(buffer, guess); });
  }
  /// What a call reads and writes of its arguments and constants.
  const ByGuess& program_bytes() const { return program_bytes_; }

  /// The share of a nest's points that its masks leave, as of the last `note_masks`.
  double share_computed(NestId id) const { return shares_.contains(id) ? shares_.at(id) : 1; }
  void note_masks();

  /// Commits to one of the candidates for `what` about a nest, and returns its position.
  std::size_t choose(NestId id, std::string_view what, std::span<const double> prices);
  /// A copy on which to try something. It always takes the cheapest candidate.
  ScheduleBuilder trial() const;

  /// Whether the contents are known when the kernel is built: they are a constant, or come from a
  /// nest that is folded, so long as it is computed whole.
  bool is_constant(const ir::BufferPtr& buffer) const { return constants_.contains(buffer); }
  bool is_constant(schedule::NestId id) const { return is_constant(plan_[id].results.front()); }
  bool reads_constant(const Expr& load) const { return is_constant(ir::buffer_of(load)); }
  /// Finds out which nests are folded, after primitives have made new ones.
  void note_constants();
  /// Has a nest computed in each call, though it depends on constants alone.
  void keep_unfolded(NestId id) { unfolded_.insert(id); }
  bool is_kept_unfolded(NestId id) const { return unfolded_.contains(id); }
  /// Keeps a nest of Winograd's tiles for a group: it is not inlined, and may run in blocks though
  /// its weights are packed.
  void keep_in_tiles(NestId id) { in_tiles_.insert(id); }
  bool is_in_tiles(NestId id) const { return in_tiles_.contains(id); }

  /// Carries out a primitive, writes it down, and returns what it has made.
  template <auto primitive, typename... Arguments>
  auto apply(const Arguments&... arguments) {
    schedule_.append({schedule::Definition<primitive>::command(plan_, arguments...)});
    try {
      return primitive(plan_, arguments...);
    } catch (const Error& refusal) {
      report(refusal);
    }
  }
  template <typename... Args>
  void explain(fmt::format_string<Args...> format, Args&&... args) {
    schedule_.comment(fmt::format(format, std::forward<Args>(args)...));
  }

  // The primitives that name what they make. Each takes the names that it is given, made unique.
  schedule::SplitLoops split(const LoopId& loop, std::int64_t factor, const std::string& outer,
                             const std::string& inner);
  /// Splits `i` into `i_block` and `i_in`.
  schedule::SplitLoops split_into_blocks(const LoopId& loop, std::int64_t steps);
  schedule::SplitLoops partition(const LoopId& loop, std::int64_t parts, const std::string& outer,
                                 const std::string& inner);
  /// Fuses adjacent loops into one, unless there is just one.
  LoopId fuse(const Loops& loops, const std::string& name);
  NestId cache_read(const ir::BufferPtr& source, const schedule::Reads& reads,
                    const std::string& suffix);
  NestId cache_write(NestId id, const std::string& suffix);
  NestId rfactor(const LoopId& loop, const std::string& suffix);

  /// Puts the loops in this order, unless they are.
  void reorder(const Loops& loops);
  /// Moves these loops of one nest outside its others, which keep their order.
  void move_outermost(Loops loops);

  /// The rules add those that they want. `auto_schedule` runs all rules again for the first few.
  std::vector<Variant> variants;

 private:
  [[noreturn]] void report(const Error& refusal) const;
  schedule::NewName axis_name(const LoopId& loop, const std::string& wanted) const;
  schedule::NewName stage_name(const std::string& wanted) const;
  /// Returns `id`.
  NestId note_if_constant(NestId id);

  schedule::Plan plan_;
  const ir::Target& target_;
  Expr assumed_;
  SizeGuesses guesses_;
  Choices* choices_;
  ByGuess program_bytes_;
  Schedule schedule_;
  std::unordered_map<NestId, double> shares_;
  std::unordered_set<ir::BufferPtr> constants_;
  std::unordered_set<NestId> unfolded_;
  std::unordered_set<NestId> in_tiles_;
};

}  // namespace texc::autoschedule
