#pragma once

#include <array>
#include <vector>

#include "autoschedule/cpu/search.h"

namespace texc::autoschedule {

/// The blocks that a tile may have. Its dimensions fall into four lists, outermost first, and a
/// candidate says how many tiles of each list a block holds.
class BlockSpace {
 public:
  enum List : std::uint8_t { Batch, Rows, Columns, Steps };

  struct Point {
    std::array<double, 4> tiles;  ///< By `List`.
    Tiling tiling;                ///< All but the blocks and the parts.
    double parts = 1;
  };

  BlockSpace(const ScheduleBuilder& builder, const RemainingLoops& remaining, Candidate tile);

  /// With its dimensions in the order of the lists.
  const Candidate& tile() const { return tile_; }
  const std::vector<std::size_t>& dimensions(List list) const { return lists_[list]; }
  double tiles(List list) const { return tiles_[list]; }
  /// Whether the list can be no longer than that.
  bool is_known(List list) const;
  bool is_along_columns() const {
    return tile_.tiling.vector && analysis_.is_pure(*tile_.tiling.vector);
  }
  /// Whether its rows reuse the vectors of its columns.
  bool is_product() const { return nest_.reduces() && is_along_columns() && !lists_[Rows].empty(); }
  /// The steps that each accumulator takes in one tile.
  double steps_per_tile() const;

  double threads() const { return threads_; }
  /// Whether the reduction may be cut into blocks, and into parts.
  bool may_regroup() const { return may_regroup_; }
  bool may_factor() const { return may_factor_; }
  /// The limits that keep a sum accurate: on the tiles in a reduction block, and on its parts.
  double longest_block() const;
  double least_parts(const Point& point) const;

  Tiling tiling_at(const Point& point) const;

 private:
  List list_of(std::size_t d) const;
  void sort_dimensions();

  const schedule::Nest& nest_;
  Candidate tile_;
  const AccessAnalysis& analysis_;
  bool is_open_;
  double threads_;
  std::array<std::vector<std::size_t>, 4> lists_;
  std::array<double, 4> tiles_{1, 1, 1, 1};
  bool may_regroup_ = false;
  bool may_factor_ = false;
};

/// For accuracy, one accumulator sums about this many floats in a row before its total joins the
/// earlier ones, and a thread sums as many such totals.
inline constexpr double longest_run = 512;

}  // namespace texc::autoschedule
