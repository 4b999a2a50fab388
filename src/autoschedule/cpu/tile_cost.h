#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "autoschedule/cpu/tiling.h"

namespace texc::autoschedule {

/// Estimates a reduction's time under each tile that has its vector along one dimension, from the
/// CPU's ports, latency and registers.
class TileCost {
 public:
  TileCost(ScheduleBuilder& builder, const RemainingLoops& remaining,
           const AccessAnalysis& analysis, std::optional<std::size_t> vector);

  struct Estimate {
    double cycles;                    ///< For the whole nest, on one thread.
    std::vector<std::size_t> packed;  ///< The reads that it takes to be packed.
  };
  /// Nothing if the tile, and so any larger one, does not fit in the registers.
  std::optional<Estimate> operator()(const Tiling& tiling) const;

 private:
  /// What a read costs beyond its loads.
  struct Operand {
    double in_place = 0;                                       ///< For each load.
    double packing = std::numeric_limits<double>::infinity();  ///< For a copy, instead of that.
    bool is_streamed = false;                                  ///< No element is read twice.
    bool is_scattered = false;  ///< Each step takes it to a far row, of several vectors.
    bool is_large = false;      ///< A tile's share is compact, but the whole exceeds the L2 cache.
    double depth_bytes = 0;     ///< What one output needs of it.
  };

  /// The loads of one step of a tile.
  struct Traffic {
    double loads = 0;
    double places = 0;  ///< Separate ones in memory.
    double streamed = 0;
    double from_panels = 0;
    double held = 0;      ///< Registers that keep operands while others pass by.
    double overhead = 0;  ///< The operands' costs, over the whole nest.
    std::vector<std::size_t> packed = {};
  };

  Operand describe(ScheduleBuilder& builder, const RemainingLoops& remaining,
                   const Access& read) const;
  bool is_packable(const schedule::Plan& plan, const Access& read) const;
  bool reduces_lanes() const { return vector_ && !analysis_.is_pure(*vector_); }
  bool is_aligned(const Access& read) const;
  bool is_batch(std::size_t d) const;
  double tile_count(const Tiling& tiling, std::size_t d) const;
  double masked_rows(const Tiling& tiling) const;
  double tail_cycles(const Tiling& tiling) const;
  std::optional<Traffic> traffic_of(const Tiling& tiling, double steps_in_all) const;
  double operations_of(const Tiling& tiling, double vectors) const;
  double code_size(const Tiling& tiling, double operations) const;

  const schedule::Nest& nest_;
  const ir::Target& target_;
  const AccessAnalysis& analysis_;
  std::optional<std::size_t> vector_;
  std::optional<std::size_t> last_reduce_;
  std::vector<Operand> operands_;
  double registers_per_vector_ = 0;  ///< Of accumulators.
  bool combines_lanes_once_ = true;  ///< Rather than in each step, if they reduce.
};

/// Whether what a tile reads of an operand over the whole reduction stays in the L1 cache as it
/// lies.
bool is_compact(const Access& access, const AccessAnalysis& analysis, const ir::Target& target);

}  // namespace texc::autoschedule
