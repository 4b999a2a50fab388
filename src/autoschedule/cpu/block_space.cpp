#include "autoschedule/cpu/block_space.h"

#include <algorithm>
#include <cmath>

#include "schedule/axis_ranges.h"
#include "schedule/primitives/plain_order.h"
#include "schedule/selection.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

/// Within this many tiles, a selection can number its steps in 32 bits.
constexpr double longest_selection = 1 << 19;

}  // namespace

BlockSpace::BlockSpace(const ScheduleBuilder& builder, const RemainingLoops& remaining,
                       Candidate tile)
    : nest_(builder.plan()[remaining.nest]),
      tile_(std::move(tile)),
      analysis_(*tile_.analysis),
      is_open_(nest_.is_open()),
      threads_(remaining.may_fork() && !is_open_ ? builder.target().threads : 1) {
  sort_dimensions();
  for (const List list : {Batch, Rows, Columns, Steps}) {
    for (const std::size_t d : lists_[list])
      tiles_[list] *= static_cast<double>(tile_.tiling.tiles(analysis_, d));
  }
  may_regroup_ = !lists_[Steps].empty() && !needs_plain_order(nest_) &&
                 std::ranges::all_of(nest_.reduce_axes, has_fixed_range) &&
                 (!nest_.keeps_order() || nest_.reduce_axes.size() == 1);
  // Each part has all the results, which may be vast where several of their extents are unknown.
  const auto is_unknown = [](const Dimension& d) { return d.role == Role::Pure && !d.is_fixed; };
  const bool is_triangle = !lists_[Steps].empty() && !needs_plain_order(nest_) &&
                           !nest_.keeps_order() &&
                           analysis_.dimensions[lists_[Steps].front()].sets_a_range &&
                           has_fixed_range(nest_.reduce_axes.front()) &&
                           nest_.reduce_axes.size() == 2 && !is_from_data(nest_.reduce_axes.back());
  may_factor_ = (may_regroup_ || is_triangle) && remaining.may_factor && threads_ > 1 &&
                is_known(Rows) && std::ranges::count_if(analysis_.dimensions, is_unknown) < 2;
}

BlockSpace::List BlockSpace::list_of(std::size_t d) const {
  const Tiling& tiling = tile_.tiling;
  if (!analysis_.is_pure(d)) return Steps;
  if (d == tiling.vector) return Columns;
  if (!nest_.reduces()) return tiling.cuts[d].tile > 1 ? Rows : Batch;
  const auto stays = [&](const Access& read) {
    return !read.moves(*tiling.vector) && !read.moves(d);
  };
  if (tile_.is_row(d)) return Rows;
  return is_along_columns() && std::ranges::any_of(analysis_.reads, stays) ? Columns : Batch;
}

void BlockSpace::sort_dimensions() {
  std::vector<std::size_t>& order = tile_.tiling.order;
  if (!nest_.is<Scan>()) {
    const auto place = [&](std::size_t d) {
      return std::pair(list_of(d), d == tile_.tiling.vector);
    };
    std::ranges::stable_sort(order, {}, place);
  }
  for (const std::size_t d : order) {
    if (!analysis_.is_trivial(d) && analysis_.dimensions[d].role != Role::Ordered)
      lists_[list_of(d)].push_back(d);
  }
  // Of two sides of dot products, the longer goes outside, and the other stands for the columns.
  if (std::vector<std::size_t>& sides = lists_[Rows]; !is_along_columns() && sides.size() == 2) {
    if (analysis_.dimensions[sides[0]].extent < analysis_.dimensions[sides[1]].extent) {
      std::iter_swap(std::ranges::find(order, sides[0]), std::ranges::find(order, sides[1]));
      std::swap(sides[0], sides[1]);
    }
    lists_[Columns] = {sides.back()};
    sides.pop_back();
  }
}

bool BlockSpace::is_known(List list) const {
  return std::ranges::all_of(lists_[list], [&](std::size_t d) {
    return analysis_.dimensions[d].is_fixed ||
           (analysis_.is_pure(d) && !analysis_.dimensions[d].is_whole);
  });
}

double BlockSpace::steps_per_tile() const {
  double steps = 1;
  for (const std::size_t d : lists_[Steps]) {
    if (d != tile_.tiling.vector) steps *= static_cast<double>(tile_.tiling.cuts[d].tile);
  }
  return steps;
}

double BlockSpace::longest_block() const {
  if (!may_regroup_) return tiles_[Steps];
  const ReducerKind kind = nest_.combiner->kind;
  if (selection_of(*nest_.combiner)) return longest_selection;
  if (kind == ReducerKind::Min || kind == ReducerKind::Max || nest_.keeps_order())
    return is_known(Steps) ? tiles_[Steps] : longest_selection;

  const double tiles = std::ceil(longest_run / steps_per_tile());
  // A product may do better with longer blocks, which lowering keeps accurate by itself.
  if (is_product() && is_known(Steps)) return 8 * tiles;
  if (is_product() && analysis_.write.steps[*tile_.tiling.vector] != Step::Next) return 4 * tiles;
  // A little more is not worth a second block.
  return is_known(Steps) && tiles_[Steps] <= 1.5 * tiles ? tiles_[Steps] : tiles;
}

double BlockSpace::least_parts(const Point& point) const {
  return std::ceil(tiles_[Steps] / point.tiles[Steps] / longest_run);
}

Tiling BlockSpace::tiling_at(const Point& point) const {
  Tiling tiling = point.tiling;
  for (const List list : {Batch, Rows, Columns, Steps}) {
    // An open nest is computed at a few points, however long its axes are taken to be.
    if (list != Steps && is_open_) continue;
    double tiles = point.tiles[list];
    // A symbolic extent may be longer than its guess, so it is cut even at that.
    const bool may_be_longer =
        !is_known(list) && (list == Steps ? may_regroup_ : nest_.reduces() || tiling.is_parallel);
    if (tiles >= tiles_[list] && !may_be_longer) continue;
    // Either side of a product may turn out to be a single tile, and the other must then share out.
    if (may_be_longer && threads_ > 1 && nest_.reduces() && !lists_[Rows].empty() &&
        (list == Rows || list == Columns))
      tiles = std::min(tiles, std::ceil(tiles_[list] / 4));
    tiling.choose_blocks(analysis_, lists_[list], tiles);
  }

  const auto is_cut = [&](List list) {
    return std::ranges::any_of(lists_[list],
                               [&](std::size_t d) { return tiling.cuts[d].block > 0; });
  };
  // A block's tiles reuse nothing from the next batch.
  if (!lists_[Rows].empty() &&
      (is_cut(Rows) || is_cut(Columns) || is_cut(Steps) || !tiling.packed.empty()))
    tiling.choose_blocks(analysis_, lists_[Batch], 1);
  // Reduce axes of one step that come first stay first.
  for (std::size_t d = 0; is_cut(Steps) && d < lists_[Steps].front(); ++d) {
    if (!analysis_.is_pure(d) && analysis_.is_trivial(d)) tiling.cuts[d].block = 1;
  }
  if (point.parts > 1) {
    const std::size_t d = lists_[Steps].front();
    const double tiles = std::ceil(static_cast<double>(tiling.tiles(analysis_, d)) / point.parts);
    tiling.part = tiling.cuts[d].tile * std::llround(tiles);
  }
  return tiling;
}

}  // namespace texc::autoschedule
