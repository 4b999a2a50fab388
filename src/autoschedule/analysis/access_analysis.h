#pragma once

// What the rules know of a nest: its loops, and how each access moves along each of them.

#include <algorithm>
#include <optional>
#include <vector>

#include "autoschedule/analysis/loop_lists.h"
#include "autoschedule/analysis/schedule_builder.h"

namespace texc::autoschedule {

/// The part of a nest that is left to schedule once its group has taken the outer loops.
struct RemainingLoops {
  struct Part {
    std::optional<LoopId> loop;  ///< Unless the group has taken all of the axis.
    std::int64_t extent;         ///< Or 0 for the whole axis.
  };
  schedule::NestId nest;
  std::vector<Part> axes;

  /// Where a group's blocks are computed, and what they leave in the cache.
  struct Group {
    LoopId level;
    std::optional<LoopId> batch_loop;  ///< The loop outside the changes of `block_axis`, if any.
    Expr block_axis;                   ///< The nest's axis that changes from block to block.
    double blocks;
    ByGuess blocks_in_batch;
    ByGuess block_bytes;              ///< What all members touch in a block.
    std::vector<ir::BufferPtr> warm;  ///< What they make, and what an earlier one has read.
    bool may_fork = false;            ///< The blocks run in order, as a recurrence's steps do.
  };
  std::optional<Group> group = {};
  /// Whether a long reduction may become partial results and their total.
  bool may_factor = true;

  bool may_fork() const { return !group || group->may_fork; }

  /// All of a nest that has its plain loops.
  static RemainingLoops whole(const schedule::Plan& plan, schedule::NestId id);
};

/// A loop, or several adjacent ones that all accesses run through as one.
struct Dimension {
  Loops loops;
  Expr axis;  ///< The innermost.
  schedule::Role role;
  Expr exact_extent;
  std::int64_t extent;  ///< Under the large guess, unless `is_fixed`.
  std::int64_t modest_extent;
  bool is_fixed;
  bool is_whole;              ///< It is not a block of its axis.
  bool sets_a_range = false;  ///< The range of a reduce axis depends on it.
  bool is_masked = false;     ///< A mask compares it with another axis.
  bool has_window = false;    ///< Some index adds a reduce axis to it.
  /// If not 0, accesses move as described only within runs of this many steps, as in the groups of
  /// a grouped convolution. A tile must then divide it.
  std::int64_t period = 0;
  /// The offsets of any reads that jump where one of its loops starts again.
  std::vector<Expr> broken_offsets = {};
};

/// Where the next step of a loop takes an access.
enum class Step : std::uint8_t {
  Same,
  Next,
  Near,  ///< A few elements on, or back.
  Far,
  Irregular,
};

struct Access {
  Expr load;
  std::vector<Step> steps;            ///< For each dimension.
  std::vector<std::int64_t> strides;  ///< Estimates, in bytes.

  bool moves(std::size_t d) const { return steps[d] != Step::Same; }
};

/// Arithmetic that some dimensions do not change, such as the conversion of one operand.
struct SharedWork {
  std::vector<bool> moves;  ///< For each dimension.
  int operations;
};

struct AccessAnalysis {
  std::vector<Dimension> dimensions;  ///< The pure ones first, in the order of their loops.
  std::vector<Access> reads;          ///< Those of the innermost loop, so not an epilogue's.
  Access write;
  int lanes;                            ///< Elements in a hardware vector.
  int operations;                       ///< Vector instructions in each step, loads aside.
  int epilogue = 0;                     ///< Those of a reduction's epilogue, with its loads.
  std::vector<SharedWork> shared_work;  ///< The part of those that a tile's steps may share.

  /// With `merge`, adjacent loops become one dimension wherever they can.
  AccessAnalysis(ScheduleBuilder& builder, const RemainingLoops& remaining, bool merge);

  /// The same, but adjacent pure loops that only the nest's constants ignore become one dimension
  /// even if that leaves the other reads irregular along it, as a convolution's rows and columns
  /// do.
  static AccessAnalysis with_long_rows(ScheduleBuilder& builder, const RemainingLoops& remaining);

  /// The estimated steps of all dimensions for which `counts` holds.
  template <typename Predicate>
  double points(Predicate counts) const {
    double product = 1;
    for (std::size_t d = 0; d < dimensions.size(); ++d) {
      if (counts(d)) product *= static_cast<double>(dimensions[d].extent);
    }
    return product;
  }
  double points() const {
    return points([](std::size_t) { return true; });
  }
  bool is_pure(std::size_t d) const { return dimensions[d].role == schedule::Role::Pure; }
  /// The dimension along which a scan runs.
  std::size_t scan_dimension() const {
    return std::ranges::find(dimensions, schedule::Role::Ordered, &Dimension::role) -
           dimensions.begin();
  }
  bool is_fixed() const { return std::ranges::all_of(dimensions, &Dimension::is_fixed); }
  /// Whether the dimension certainly has one step.
  bool is_trivial(std::size_t d) const {
    return dimensions[d].is_fixed && dimensions[d].extent == 1;
  }

 private:
  enum class Merging : std::uint8_t { None, Linear, Rows };
  AccessAnalysis(ScheduleBuilder& builder, const RemainingLoops& remaining, Merging merging);
};

}  // namespace texc::autoschedule
