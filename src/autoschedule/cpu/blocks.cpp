// The search for a tile's blocks. From each of a few starting points, it changes one thing at a
// time while the price falls.

#include <algorithm>
#include <cmath>
#include <ranges>

#include "autoschedule/cpu/block_space.h"
#include "autoschedule/cpu/packing.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

using Point = BlockSpace::Point;
using enum BlockSpace::List;

/// The search goes on from a start that costs at most this many times as much as the best.
constexpr double promising = 1.4;

/// All of `count` tiles, and ever smaller shares of them.
std::vector<double> shares_of(double count) {
  std::vector<double> shares{count};
  for (double power = 2; shares.back() > 1; power *= 2) {
    for (const double pieces : {power, 1.5 * power}) {
      if (std::ceil(count / pieces) < shares.back()) shares.push_back(std::ceil(count / pieces));
    }
  }
  return shares;
}

class BlockSearch {
 public:
  BlockSearch(const ScheduleBuilder& builder, const RemainingLoops& remaining,
              const CostModel& model, const Candidate& tile)
      : builder_(builder),
        nest_(builder.plan()[remaining.nest]),
        model_(model),
        space_(builder, remaining, tile) {}

  std::vector<Candidate> run(Effort effort) && {
    std::vector<std::pair<double, Point>> starts;
    for (const Point& start : starting_points()) {
      for (const auto share : {&BlockSearch::share_results, &BlockSearch::share_parts}) {
        best_.reset();
        (this->*share)(start);
        if (best_) starts.push_back(*best_);
      }
    }
    const double least = std::ranges::min(starts | std::views::keys);
    for (const auto& start : starts) {
      best_ = start;
      if (effort == Effort::Search && start.first < promising * least) improve();
    }
    return std::move(found_);
  }

 private:
  /// Long reduction blocks, with the operands packed or in place; or as few steps as the hardware
  /// can stream at once.
  std::vector<Point> starting_points() const {
    Point packed{
        {space_.tiles(Batch), space_.tiles(Rows), space_.tiles(Columns), space_.longest_block()},
        tile_.tiling};
    Point streamed = packed;
    streamed.tiling.packed = always_packed();
    const bool reduces_columns = space_.is_along_columns() && !space_.dimensions(Steps).empty();
    if (reduces_columns) suit_caches(packed);

    std::vector<Point> points{packed};
    if (streamed.tiling != packed.tiling) points.push_back({packed.tiles, streamed.tiling});
    streamed.tiles[Steps] = std::ceil(model_.facts().machine.streams / 3 / space_.steps_per_tile());
    if (reduces_columns && space_.may_regroup() && streamed.tiles[Steps] < space_.tiles(Steps))
      points.push_back(streamed);
    return points;
  }

  /// Packs the rows too if each step takes them to another line, and gives the panels half of L2.
  void suit_caches(Point& point) const {
    const std::size_t v = *tile_.tiling.vector;
    for (std::size_t i = 0; i < analysis_.reads.size(); ++i) {
      const bool changes_lines =
          analysis_.reads[i].strides[space_.dimensions(Steps).back()] > cache_line;
      if (changes_lines && !point.tiling.packs(i) && packing_dimension(builder_, nest_, tile_, i))
        point.tiling.packed.push_back(i);
    }
    const double run = std::ceil(longest_run / space_.steps_per_tile());
    if (space_.may_regroup() && analysis_.write.steps[v] == Step::Next &&
        space_.tiles(Steps) > 1.5 * run)
      point.tiles[Steps] = std::min(point.tiles[Steps], run);
    if (!space_.is_product()) return;
    const double panel_bytes = std::min(point.tiles[Steps], space_.tiles(Steps)) *
                               space_.steps_per_tile() * tile_.tiling.repeats(analysis_, v) *
                               builder_.target().vector_bytes;
    const double panels =
        std::floor(static_cast<double>(builder_.target().l2_bytes) / 2 / panel_bytes);
    point.tiles[Columns] = std::clamp(panels, 1.0, space_.tiles(Columns));
  }

  /// The packed operands that stay so: constants, which cost nothing to pack, and in a product
  /// those whose rows may turn out to share a cache set.
  std::vector<std::size_t> always_packed() const {
    std::vector<std::size_t> packed = tile_.tiling.packed;
    if (space_.is_product() && !analysis_.is_fixed()) return packed;
    std::erase_if(packed,
                  [&](std::size_t i) { return !builder_.reads_constant(analysis_.reads[i].load); });
    return packed;
  }

  double first_tasks() const { return space_.threads() * (analysis_.is_fixed() ? 1 : 8); }

  /// Offers a point on one thread, and shared among all by each list. With symbolic sizes it is
  /// always shared, as a small call then does without the threads.
  void share_results(Point point) {
    const std::array lists{Batch, Rows, Columns};
    const auto is_known = [&](BlockSpace::List list) { return space_.is_known(list); };
    if (space_.threads() == 1 || std::ranges::all_of(lists, is_known)) offer(point);
    point.tiling.is_parallel = true;
    for (const BlockSpace::List list : lists) {
      Point cut = point;
      cut.tiles[list] = std::min(cut.tiles[list], std::ceil(space_.tiles(list) / first_tasks()));
      if (space_.threads() > 1 && (space_.tiles(list) > 1 || !is_known(list))) offer(cut);
    }
  }

  void share_parts(Point point) {
    point.tiling.is_parallel = true;
    point.parts = std::max(first_tasks(), space_.least_parts(point));
    if (space_.may_factor() && space_.tiles(Steps) >= point.parts) offer(point);
  }

  void improve() {
    for (double before = INFINITY; best_->first < before;) {
      before = best_->first;
      for (const BlockSpace::List list : {Steps, Columns, Rows, Batch}) vary_blocks(list);
      vary_parts();
      vary_operands();
    }
  }

  void vary_blocks(BlockSpace::List list) {
    if (space_.dimensions(list).empty() || (list == Steps && !space_.may_regroup())) return;
    Point point = best_->second;
    const double most =
        list == Steps ? std::min(space_.longest_block(), space_.tiles(list)) : space_.tiles(list);
    for (const double tiles : shares_of(most)) {
      point.tiles[list] = tiles;
      offer(point);
    }
  }

  void vary_parts() {
    Point point = best_->second;
    if (point.parts == 1) return;
    for (point.parts = space_.threads(); point.parts <= space_.tiles(Steps) / point.tiles[Steps];
         point.parts *= 2)
      offer(point);
  }

  void vary_operands() {
    if (!nest_.reduces() || !tile_.tiling.vector) return;
    const auto vary = [&](auto change) {
      Point point = best_->second;
      change(point);
      offer(point);
    };
    for (std::size_t i = 0; i < analysis_.reads.size(); ++i) {
      if (std::ranges::count(always_packed(), i) > 0 ||
          !packing_dimension(builder_, nest_, tile_, i))
        continue;
      vary([&](Point& point) {
        if (std::erase(point.tiling.packed, i) == 0) point.tiling.packed.push_back(i);
      });
    }
    if (!space_.is_product()) return;
    vary([](Point& point) { point.tiling.vector_leads = !point.tiling.vector_leads; });
    vary([](Point& point) { point.tiling.prefetches = !point.tiling.prefetches; });
    if (!packs_constant(builder_, tile_)) return;
    // One panel at a time passes over a block of rows, while the next is fetched.
    vary([](Point& point) {
      point.tiling.vector_leads = point.tiling.prefetches = true;
      point.tiles[Columns] = 1;
    });
  }

  void offer(const Point& point) {
    if (point.parts > 1 && point.parts < space_.least_parts(point)) return;
    Candidate candidate{tile_.analysis, space_.tiling_at(point)};
    if (candidate.tiling.prefetches && !can_prefetch(builder_, candidate)) return;

    auto known = std::ranges::find(found_, candidate.tiling, &Candidate::tiling);
    if (known == found_.end()) {
      candidate.price = model_.price(candidate.tiling);
      known = found_.insert(known, std::move(candidate));
    }
    if (!best_ || known->price.mean() < best_->first) best_.emplace(known->price.mean(), point);
  }

  const ScheduleBuilder& builder_;
  const Nest& nest_;
  const CostModel& model_;
  BlockSpace space_;
  const Candidate& tile_ = space_.tile();
  const AccessAnalysis& analysis_ = *tile_.analysis;
  std::vector<Candidate> found_;
  std::optional<std::pair<double, Point>> best_;  ///< From the present start, with its price.
};

}  // namespace

std::vector<Candidate> propose_blocks(ScheduleBuilder& builder, const RemainingLoops& remaining,
                                      const CostModel& model, const Candidate& tile,
                                      Effort effort) {
  return BlockSearch(builder, remaining, model, tile).run(effort);
}

}  // namespace texc::autoschedule
