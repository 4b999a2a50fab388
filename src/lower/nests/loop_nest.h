#pragma once

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "ir/statement.h"
#include "schedule/nest.h"

namespace texc::lowering {

/// The box of a nest that one visit to its level computes. It may stick out of the nest's shape:
/// the edge is a guard, kept apart so that extents stay constant.
struct Region {
  std::vector<Expr> base;
  std::vector<Expr> extent;
  /// Room from `base` for all of it that is within the shape, in terms of sizes alone.
  std::vector<Expr> capacity;
  /// It holds what readers would read even in the steps that their guards leave out.
  bool covers_idle_steps = true;
  /// Conditions on the nest's axes, which leave out a part of the box that cannot be computed.
  std::vector<Expr> limits = {};
};

/// Whether threads or blocks share the steps of a scan or a scatter that may meet in one element.
inline bool binds_ordered_loop(const schedule::Nest& nest) {
  return std::ranges::any_of(nest.loops, [](const schedule::Loop& loop) {
    return is_bound(loop.kind) && loop.role == schedule::Role::Ordered;
  });
}

/// Whether a reduce loop lies outside the accumulators. Its steps are *reduction blocks*, between
/// which the totals wait in memory.
inline bool has_reduction_blocks(const schedule::Nest& nest) {
  const auto end = nest.loops.begin() + static_cast<std::ptrdiff_t>(nest.accumulator_level());
  return std::ranges::count(nest.loops.begin(), end, schedule::Role::Reduce,
                            &schedule::Loop::role) > 0;
}

/// A nest's loops for a region: their ranges, and the conditions under which the body runs.
struct LoopNest {
  struct Level {
    Axis range{{}, {}, {}};
    std::vector<ir::Let> before = {};            ///< Bounds that are read from memory.
    std::vector<ir::Let> inside = {};            ///< The parts of a fused loop.
    std::vector<const LoopNest*> attached = {};  ///< The nests that are attached here.
  };

  struct Guard {
    Expr condition;
    /// It limits the elements written, rather than what is combined into them.
    bool is_pure;
    /// Its failing lanes lie past the end of the region or the shape.
    bool is_upper_edge = false;
    /// How many loops are outside it.
    std::size_t depth = 0;
    /// It compares several of the nest's axes, and may leave out much of its work.
    bool is_mask = false;
  };

  Region region;
  std::vector<Level> levels;  ///< One for each of the nest's loops.
  std::vector<Guard> guards;  ///< Those of one depth apply in order.
  /// The definition and the element being computed, in terms of the loops' variables.
  schedule::Nest definition;
  std::vector<Expr> element;
  /// The values of its axes, which differ from the element only in a scan in parts or a scatter.
  std::vector<Expr> point;
  /// A tile's totals need no pure guards until they are stored.
  bool may_accumulate_past_edges = false;
  /// Of a recurrence: results that hold a constant before the first step.
  std::vector<ir::Allocate> initial_states;

  LoopNest(const schedule::Nest& nest, Region box);

  /// The variables that are defined inside the outermost `depth` loops, outermost first.
  std::vector<Axis> variables_inside(std::size_t depth) const;
};

using LoopNests = std::unordered_map<schedule::NestId, LoopNest>;

}  // namespace texc::lowering
