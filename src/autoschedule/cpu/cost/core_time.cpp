// A step of a tile takes as long as its busiest resource: the arithmetic ports, the load ports, the
// front end, or the longest chain of instructions that wait for each other.

#include "autoschedule/cpu/cost/core_time.h"

#include <algorithm>
#include <cmath>

#include "autoschedule/cpu/cost/tile_counts.h"
#include "schedule/axis_ranges.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

/// To enter a loop, and to leave it by a branch that is often mispredicted.
constexpr double loop_cycles = 12;
/// A prefetch and its address.
constexpr double prefetch_instructions = 7;
/// However long a symbolic reduction is guessed to be, it may have this many runs of this many
/// steps along each of its axes.
constexpr double short_extent = 8;

class Core {
 public:
  Core(const CostModel::Facts& facts, const Tiling& tiling, const LoopLevels& loops, Guess guess)
      : facts_(facts), tiling_(tiling), loops_(loops), guess_(guess), tile_(facts, tiling) {
    for (std::size_t d = 0; d < analysis_.dimensions.size(); ++d)
      (analysis_.dimensions[d].role == Role::Reduce ? steps_ : tiles_) *= count_along(d);
  }

  CoreTime time() const {
    const double masked = masked_share();
    const double per_step = step_cycles() + masked * tile_.loading.masking;
    const double per_tile =
        store_cycles(masked) + (facts_.nest.reduces() ? reduction_cycles() : row_cycles());
    return {tiles_ * (steps_ * per_step + per_tile), instructions(), code_size()};
  }

 private:
  /// Half of all symbolic sizes are round, but not the width of an image under a window.
  double chance_of_tail(std::size_t d) const {
    return analysis_.dimensions[d].is_fixed || analysis_.dimensions[d].has_window ? 1 : 0.5;
  }

  /// How many whole tiles' worth of time a dimension takes.
  double count_along(std::size_t d) const {
    const Dimension& dimension = analysis_.dimensions[d];
    const double extent = facts_.extents[d][guess_];
    if (tiling_.steps_along(analysis_, d)) return extent;
    const auto tile = static_cast<double>(tiling_.cuts[d].tile);
    const double exact = extent / tile;
    if (!dimension.is_fixed && dimension.is_whole && exact > 1)
      return exact + (tile - 1) / tile / 2 * chance_of_tail(d);
    // A map's last tile leaves out the vectors that are known to be empty.
    if (d == tiling_.vector && dimension.is_fixed && facts_.nest.is<Map>())
      return std::ceil(extent / analysis_.lanes) / tiling_.repeats(analysis_, d);
    const double whole = std::floor(exact);
    if (d == tiling_.vector || exact == whole) return std::ceil(exact);
    // Without all its rows, a map's tile is not transposed, and goes lane by lane.
    if (tiling_.vector && facts_.nest.is<Map>()) return whole + lane_cycles * (exact - whole);
    // A last tile with part of its rows tests each of them, and waits on latency.
    return whole + std::clamp(exact - whole + 0.25, 0.75, 1.1);
  }

  /// The share of tiles that load and store under a mask. Those that lack rows do too, if they
  /// share their code with those that lack lanes.
  double masked_share() const {
    if (!tiling_.vector || tiling_.reduces_lanes(analysis_) ||
        !tiling_.has_tail(analysis_, *tiling_.vector))
      return 0;
    const std::size_t v = *tiling_.vector;
    const auto last_of = [&](std::size_t d) {
      return 1 / std::ceil(facts_.extents[d][guess_] / static_cast<double>(tiling_.cuts[d].tile));
    };
    // Where the mask is known, only one vector of each row needs it.
    const double vectors = tile_.knows_mask ? tiling_.repeats(analysis_, v) : 1;
    double plain = 1 - chance_of_tail(v) * last_of(v) / vectors;
    for (std::size_t d = 0; d < analysis_.dimensions.size() && analysis_.is_fixed(); ++d) {
      if (d != v && analysis_.is_pure(d) && tiling_.has_tail(analysis_, d)) plain *= 1 - last_of(d);
    }
    return 1 - plain;
  }

  double stores_per_step() const { return facts_.nest.reduces() ? 0 : tile_.results; }
  double instructions() const {
    return tile_.operations + tile_.loads + stores_per_step() + 2 / tile_.unrolled_steps;
  }
  double combining_cycles() const {
    return tile_.results * facts_.combiner_operations * 2 * machine_.latency;
  }

  double step_cycles() const {
    const double ports = soft_max(tile_.operations / machine_.arithmetic_ports,
                                  (tile_.loads + stores_per_step()) / machine_.load_ports);
    const double busiest = std::max(ports, instructions() / machine_.issue_width);
    // A symbolic stride takes a register for each address.
    double extra = tile_.addresses * (analysis_.is_fixed() ? 1 : 2) + 2 * tile_.held;
    if (tiling_.prefetches) extra += prefetch_instructions / tile_.unrolled_steps;
    const bool combines_lanes = tiling_.reduces_lanes(analysis_) && !facts_.combines_lanes_once;
    return (facts_.nest.reduces() ? std::max(busiest, chain_cycles())
                                  : soft_max(busiest, chain_cycles())) +
           extra * load_cycles + tile_.loading.rearranging +
           (combines_lanes ? combining_cycles() : 0);
  }

  /// The least time of a step, by the instructions in it that wait for each other.
  double chain_cycles() const {
    // The scheduler finds other work in the next few tiles, if they are short.
    const double overlapping = machine_.scheduler_entries / (tile_.operations * steps_);
    if (facts_.nest.reduces())
      return (machine_.latency + facts_.combiner_operations / machine_.arithmetic_ports) /
             std::max(overlapping / machine_.latency, 1.0);
    // Three in four of a map's instructions are taken to wait for the one before.
    if (!facts_.nest.is<Scan>())
      return 0.75 * tile_.operations * machine_.latency / (tile_.vectors * (1 + overlapping));

    // Loops inside a scan's own hide its chain, but its accumulators then go through memory.
    const std::size_t along = analysis_.scan_dimension();
    double others = 1;
    for (std::size_t i = 0; i < loops_.first_block_level && loops_.levels[i].dimension != along;
         ++i)
      others *= loops_.levels[i].steps;
    const double chain = machine_.latency * static_cast<double>(tiling_.cuts[along].tile);
    return others == 1 ? chain + machine_.latency
                       : (chain + loop_cycles) / others + tile_.vectors * lane_cycles;
  }

  /// Each block of a reduction ends by storing its results, and all but the first load them too.
  double store_cycles(double masked) const {
    // Scattered stores must be worth their while even if a symbolic reduction turns out short.
    double excess = 1 / short_extent;

    for (std::size_t d = 0; d < analysis_.dimensions.size(); ++d) {
      const Dimension& dimension = analysis_.dimensions[d];
      if (dimension.role == Role::Reduce && !dimension.is_fixed)
        excess *= facts_.extents[d][guess_] / std::pow(short_extent, dimension.loops.size());
    }
    const double weight = std::max(excess / loops_.reduction_blocks, 1.0);
    const bool combines_lanes = tiling_.reduces_lanes(analysis_) && facts_.combines_lanes_once;
    const double once = weight * tile_.storing.rearranging + masked * tile_.storing.masking +
                        (combines_lanes ? combining_cycles() : 0);
    return once * (2 * loops_.reduction_blocks - 1);
  }

  /// What a reduction's tile takes beside its steps and its stores.
  double reduction_cycles() const {
    const bool has_loop = loops_.first_tile_level > 0;
    const double blocks = loops_.reduction_blocks * (tile_.vectors + (has_loop ? loop_cycles : 0)) +
                          (loops_.reduction_blocks - 1) * (tile_.results + 2 * machine_.latency);
    // Each run of the innermost loop ends in a branch, and in a masked step if its lanes reduce.
    double per_run = analysis_.is_fixed() ? 1 : machine_.latency;
    if (tiling_.reduces_lanes(analysis_) && tiling_.has_tail(analysis_, *tiling_.vector)) {
      const bool is_ragged = !is_size_formula(analysis_.dimensions[*tiling_.vector].exact_extent);
      per_run += tile_.vectors + tile_.loading.masking * (is_ragged ? machine_.latency : 1);
    }
    const double runs =
        std::max(steps_ / tile_.unrolled_steps / (has_loop ? loops_.levels.front().steps : 1), 1.0);
    return blocks + runs * per_run + tile_.results * analysis_.epilogue / machine_.arithmetic_ports;
  }

  /// A tile's share of the loop around it, whose end is mostly foreseen if its length is known.
  double row_cycles() const {
    return loops_.levels.empty()
               ? 0
               : loop_cycles / loops_.levels.front().steps / (analysis_.is_fixed() ? 4 : 1);
  }

  /// Each dimension with a tail adds a version of the tile, and separate vectors each have their
  /// own. Each block and each copy adds a loop.
  double code_size() const {
    double versions = 1;
    auto loops = static_cast<double>(tiling_.packed.size());
    for (std::size_t d = 0; d < analysis_.dimensions.size(); ++d) {
      const bool has_whole_tile = analysis_.dimensions[d].extent > tiling_.cuts[d].tile;
      if (analysis_.is_pure(d) && tiling_.has_tail(analysis_, d) && has_whole_tile) ++versions;
      if (tiling_.cuts[d].block > 0) ++loops;
    }
    if (tiling_.lanes > 0 && tiling_.has_tail(analysis_, *tiling_.vector))
      versions *= tiling_.repeats(analysis_, *tiling_.vector);
    return versions * tile_.operations + loops * loop_cycles / 2;
  }

  const CostModel::Facts& facts_;
  const Machine& machine_ = facts_.machine;
  const AccessAnalysis& analysis_ = facts_.analysis;
  const Tiling& tiling_;
  const LoopLevels& loops_;
  Guess guess_;
  TileCounts tile_;
  double tiles_ = 1;
  double steps_ = 1;  ///< Of each tile.
};

}  // namespace

CoreTime core_time(const CostModel::Facts& facts, const Tiling& tiling, const LoopLevels& loops,
                   Guess guess) {
  return Core(facts, tiling, loops, guess).time();
}

}  // namespace texc::autoschedule
