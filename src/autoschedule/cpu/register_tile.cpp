#include "autoschedule/cpu/register_tile.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "autoschedule/cpu/tile_cost.h"
#include "autoschedule/cpu/weights.h"
#include "schedule/primitives/plain_order.h"
#include "schedule/tile_limits.h"

namespace texc::autoschedule {

using namespace schedule;

namespace {

// The bounds of the search, which keep it well under a millisecond.
constexpr std::int64_t max_rows = 14;
constexpr std::int64_t max_second_rows = 4;
constexpr std::size_t max_tileable_dimensions = 5;

/// Tries each dimension as the vector, at each width, with up to two others unrolled.
class Search {
 public:
  Search(ScheduleBuilder& builder, const RemainingLoops& remaining, const AccessAnalysis& analysis)
      : builder_(builder),
        remaining_(remaining),
        nest_(builder.plan()[remaining.nest]),
        analysis_(analysis),
        tiling_(analysis),
        best_{analysis, tiling_, {}, std::numeric_limits<double>::infinity()} {
    for (std::size_t d = 0; d < analysis.dimensions.size() && !nest_.is_open(); ++d) {
      if (analysis.is_pure(d) && !analysis.is_trivial(d) && !analysis.dimensions[d].sets_a_range)
        tileable_.push_back(d);
      if (tileable_.size() > max_tileable_dimensions) tileable_.erase(tileable_.begin());
    }
  }

  RegisterTile run() {
    consider(TileCost(builder_, remaining_, analysis_, std::nullopt));
    for (const std::size_t v : vector_dimensions()) {
      const TileCost cost(builder_, remaining_, analysis_, v);
      tiling_.vector = v;
      for (const std::int64_t width : widths(v)) {
        tiling_.cuts[v].tile = width;
        tiling_.lanes =
            std::has_single_bit(static_cast<std::uint64_t>(width)) ? 0 : analysis_.lanes;
        consider_unrolling(cost);
      }
      tiling_.cuts[v].tile = 1;
    }
    std::ranges::stable_partition(best_.tiling.order,
                                  [&](std::size_t d) { return d != best_.tiling.vector; });
    return std::move(best_);
  }

 private:
  std::vector<std::size_t> vector_dimensions() const {
    const std::vector<Dimension>& all = analysis_.dimensions;
    const bool any_order =
        !nest_.keeps_order() && std::ranges::none_of(all, &Dimension::sets_a_range);
    std::vector<std::size_t> candidates = tileable_;
    if (needs_plain_order(nest_)) return candidates;
    for (std::size_t d = 0; d < all.size(); ++d) {
      if (!analysis_.is_pure(d) && !analysis_.is_trivial(d) && (any_order || d + 1 == all.size()))
        candidates.push_back(d);
    }
    return candidates;
  }

  std::vector<std::int64_t> widths(std::size_t v) const {
    const Dimension& dimension = analysis_.dimensions[v];
    const std::int64_t lanes = analysis_.lanes;
    if (dimension.is_fixed && dimension.extent < lanes) {
      return {
          static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(dimension.extent)))};
    }
    std::vector<std::int64_t> all{lanes, 2 * lanes, 4 * lanes};
    if (8 * lanes <= max_lanes) all.push_back(8 * lanes);
    // Three separate vectors would each need a mask of their own in a ragged tail.
    const bool is_even = dimension.is_fixed && dimension.is_whole && dimension.extent % lanes == 0;
    // With a tail, and a prefetch besides, they no longer fit the registers.
    const bool is_spare =
        dimension.extent % (3 * lanes) == 0 || !has_weights(builder_, remaining_.nest);
    if (analysis_.is_pure(v) && is_even && is_spare) all.push_back(3 * lanes);
    return all;
  }

  /// Unrolls dimension `d` further and further while the tile fits, and calls `deeper` each time.
  template <typename F>
  void unroll(std::size_t d, std::int64_t most, const TileCost& cost, F deeper) {
    std::int64_t& rows = tiling_.cuts[d].tile;
    for (rows = 2; rows <= std::min(most, analysis_.dimensions[d].extent) && consider(cost); ++rows)
      deeper();
    rows = 1;
  }

  void consider_unrolling(const TileCost& cost) {
    consider(cost);
    for (const std::size_t first : tileable_) {
      if (first == tiling_.vector) continue;
      unroll(first, max_rows, cost, [&] {
        for (const std::size_t second : tileable_) {
          const bool is_free = second != first && second != tiling_.vector;
          if (is_free && analysis_.dimensions[second].is_fixed)
            unroll(second, max_second_rows, cost, [] {});
        }
      });
    }
  }

  /// Returns whether a larger tile may still fit.
  bool consider(const TileCost& cost) {
    for (std::size_t d = 0; d < analysis_.dimensions.size(); ++d) {
      if (analysis_.dimensions[d].period % tiling_.cuts[d].tile != 0) return true;
    }
    std::optional<TileCost::Estimate> estimate = cost(tiling_);
    if (estimate && estimate->cycles < best_.cycles) {
      best_.tiling = tiling_;
      best_.packed = std::move(estimate->packed);
      best_.cycles = estimate->cycles;
    }
    return estimate.has_value();
  }

  ScheduleBuilder& builder_;
  const RemainingLoops& remaining_;
  const Nest& nest_;
  const AccessAnalysis& analysis_;
  std::vector<std::size_t> tileable_;
  Tiling tiling_;
  RegisterTile best_;
};

}  // namespace

bool RegisterTile::is_row(std::size_t d) const {
  const auto is_reused = [&](const Access& read) {
    return read.moves(*tiling.vector) && !read.moves(d);
  };
  return tiling.vector && analysis.is_pure(d) && !analysis.is_trivial(d) &&
         std::ranges::any_of(analysis.reads, is_reused);
}

RegisterTile choose_register_tile(ScheduleBuilder& builder, const RemainingLoops& remaining) {
  if (has_weights(builder, remaining.nest)) {
    // Each row of a tile has a pointer of its own, so a tile may span rows of the image.
    const AccessAnalysis joined = AccessAnalysis::with_long_rows(builder, remaining);
    RegisterTile tile = Search(builder, remaining, joined).run();
    if (packs_weights(builder, tile) &&
        joined.write.steps[tile.tiling.vector.value()] == Step::Next)
      return tile;
  }
  const AccessAnalysis merged(builder, remaining, true);
  RegisterTile best = Search(builder, remaining, merged).run();
  const auto is_merged = [](const Dimension& dimension) { return dimension.loops.size() > 1; };
  if (std::ranges::none_of(merged.dimensions, is_merged)) return best;
  // Merged dimensions have shorter tails, but cannot be packed.
  const AccessAnalysis apart(builder, remaining, false);
  RegisterTile other = Search(builder, remaining, apart).run();
  return std::move(other.cycles < best.cycles ? other : best);
}

}  // namespace texc::autoschedule
