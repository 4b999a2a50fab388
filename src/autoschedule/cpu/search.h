#pragma once

#include <memory>

#include "autoschedule/cpu/cost/cost_model.h"

namespace texc::autoschedule {

/// One way to run a nest.
///
/// Where the vector runs along a pure dimension, the reads that move with it are the *column*
/// operands. A pure dimension along which one of those stays put is a *row* dimension: unrolling it
/// reuses them. A matrix product, a convolution and a pairwise distance differ only in their
/// operations.
struct Candidate {
  std::shared_ptr<const AccessAnalysis> analysis;
  Tiling tiling;
  ByGuess price = {};

  bool is_row(std::size_t d) const;
  /// The reduce dimensions that have several steps.
  std::vector<std::size_t> reduce_dimensions() const;
};

/// The tiles that fit in the registers, without blocks, each with its least price (tiles.cpp).
std::vector<Candidate> propose_tiles(ScheduleBuilder& builder, const RemainingLoops& remaining,
                                     const std::shared_ptr<const AccessAnalysis>& analysis);

/// Unrolls the tile's reduce dimensions where that pays (unroll_reduction.cpp).
void unroll_reduction(Candidate& tile);

enum class Effort : std::uint8_t {
  Glance,  ///< Only a few fixed starting points.
  Search,  ///< From the best of those, change one thing at a time while the price falls.
};
/// Blocks, threads, packing and prefetching for a tile, with their prices (blocks.cpp).
std::vector<Candidate> propose_blocks(ScheduleBuilder& builder, const RemainingLoops& remaining,
                                      const CostModel& model, const Candidate& tile, Effort effort);

enum class Purpose : std::uint8_t { Estimate, Commit };
/// The cheapest way to run a nest, as far as a search of some hundred candidates finds.
Candidate search(ScheduleBuilder& builder, const RemainingLoops& remaining, Purpose purpose);

/// The price of that, or of the plain loops of a nest that has no tiles to choose from.
ByGuess price_of_part(ScheduleBuilder& builder, const RemainingLoops& remaining);

/// Whether it reads a constant from panels.
bool packs_constant(const ScheduleBuilder& builder, const Candidate& candidate);

}  // namespace texc::autoschedule
