#pragma once

#include <optional>
#include <vector>

#include "autoschedule/gpu/shared_copies.h"

namespace texc::autoschedule {

/// A shorter reduction is not worth tiles in shared memory.
inline constexpr std::int64_t shortest_contraction = 8;
/// A multiprocessor has four tensor cores, and a block that uses them has a warp for each.
inline constexpr std::int64_t tensor_core_warps = 4;

/// Tensor cores take a sum in *slices* of two vectors of each factor. This is the steps of one.
inline std::int64_t slice_length(DType factor) { return 2 * lanes_of(factor); }

/// A reduction in which each operand is used by many results, and can be copied a box at a time.
struct Contraction {
  struct Operand {
    Access access;
    /// A pure axis that tells it from other reads of its buffer, if there are any.
    Expr marker;
  };
  schedule::NestId id;
  AccessAnalysis analysis;  ///< With a dimension for each axis.
  std::vector<Operand> operands;
  /// The pure axes that some index is not linear in, such as `i` in `A[i % 3, k]`. A block
  /// takes one step of each.
  std::vector<Expr> frozen;

  static std::optional<Contraction> of(ScheduleBuilder& builder, schedule::NestId id);

  /// Whether a block may take several steps of the pure dimension `d`.
  bool is_tiled(std::size_t d) const {
    return analysis.is_pure(d) && ir::position(frozen, analysis.dimensions[d].axis) < 0;
  }
  /// Whether tiles of so many steps stay within the groups of a grouped convolution, or the like.
  bool suits_period(std::size_t d, std::int64_t steps) const {
    return analysis.dimensions[d].period % steps == 0;
  }
  /// Whether each operand that moves along dimension `d` has just its axis as one index.
  bool is_plain(std::size_t d) const;
  /// The bytes in the boxes of all operands, for this many steps along each dimension.
  std::int64_t shared_bytes(const std::vector<std::int64_t>& tile) const;
  BlockTile by_axis(const std::vector<std::int64_t>& tile) const;
  /// How many blocks such tiles make.
  double blocks(const std::vector<std::int64_t>& tile) const;
};

/// Copies each operand's box into shared memory at the loop `level`, and returns the copies.
std::vector<NestId> share_operands(ScheduleBuilder& builder, const Contraction& contraction,
                                   const std::vector<std::int64_t>& tile,
                                   const std::vector<BoxLayout>& layouts, const LoopId& level,
                                   BlockShape block);

/// Whether `count` boxes of this size fit in shared memory. Padding may add half as much again.
inline bool boxes_fit(const ir::Gpu& gpu, std::int64_t count, std::int64_t box_bytes) {
  return 3 * count * box_bytes <= 2 * gpu.shared_bytes;
}
/// How many boxes of this size a block keeps under way.
std::int64_t pipeline_stages(const ScheduleBuilder& builder, std::int64_t box_bytes);

/// `preferred`, unless `tune` asks for another count that fits.
std::int64_t choose_stages(ScheduleBuilder& builder, NestId id, std::int64_t box_bytes,
                           std::int64_t preferred);

/// The steps along each reduce dimension that one box covers: small inner ones whole, and then as
/// many of the next as bring their product near `depth`. Pure dimensions get 1.
std::vector<std::int64_t> reduce_tile(const AccessAnalysis& analysis, std::int64_t depth);

struct ReduceLoops {
  Loops outer;
  Loops inner;
  std::vector<std::int64_t> inner_steps;  ///< Of each inner loop.
};

/// Splits the reduce loops by `tile`. There is always an outer loop, for the copies to be at.
ReduceLoops split_reduction(ScheduleBuilder& builder, const Contraction& contraction,
                            const std::vector<std::int64_t>& tile);

/// Moves the scales of a product of halves out of its sum, if it has any.
void free_from_scales(ScheduleBuilder& builder, NestId id);

/// Each finishes the launch, or returns false having changed nothing.
bool tile_on_tensor_cores(ScheduleBuilder& builder, const Contraction& contraction);
bool tile_in_registers(ScheduleBuilder& builder, const Contraction& contraction);

}  // namespace texc::autoschedule
