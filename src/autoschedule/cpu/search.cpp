// A search has two phases, since there are hundreds of tiles and as many blocks for each. Tiles get
// a glance in the order of their least prices, until no other could win. The best few are then
// searched for their blocks.

#include "autoschedule/cpu/search.h"

#include <algorithm>
#include <map>

#include "schedule/cost.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

// The bounds of the search, which keep it to about a millisecond.
constexpr std::size_t most_glances = 30;
constexpr std::size_t finalists = 3;

double mean_price(const Candidate& candidate) { return candidate.price.mean(); }

class Search {
 public:
  Search(ScheduleBuilder& builder, const RemainingLoops& remaining)
      : builder_(builder), remaining_(remaining) {}

  /// Adds the tiles for one view of the nest.
  void add(AccessAnalysis view) {
    const auto analysis = std::make_shared<const AccessAnalysis>(std::move(view));
    models_.try_emplace(analysis.get(), builder_, remaining_, *analysis);
    std::ranges::move(propose_tiles(builder_, remaining_, analysis), std::back_inserter(tiles_));
  }

  /// Each tile's price becomes that of its best blocks, or else no less than the winner's.
  void rank() {
    std::ranges::stable_sort(tiles_, {}, mean_price);
    // Tiles with one vector differ little, and must leave glances for the others.
    std::map<std::tuple<const AccessAnalysis*, std::optional<std::size_t>, std::int64_t>,
             std::size_t>
        glances;
    std::vector<Candidate> passed_over;
    double best = INFINITY;
    for (Candidate& tile : std::exchange(tiles_, {})) {
      const std::optional<std::size_t>& v = tile.tiling.vector;
      if (tiles_.size() == most_glances || mean_price(tile) >= best ||
          ++glances[{tile.analysis.get(), v, v ? tile.tiling.cuts[*v].tile : 1}] >
              most_glances / 6) {
        passed_over.push_back(std::move(tile));
        continue;
      }
      tile.price = std::ranges::min(blocks_for(tile, Effort::Glance), {}, mean_price).price;
      best = std::min(best, mean_price(tile));
      tiles_.push_back(std::move(tile));
    }
    std::ranges::stable_sort(tiles_, {}, mean_price);
    const std::size_t searched =
        std::min(tiles_.size(), builder_.plan()[remaining_.nest].reduces() ? finalists : 1);
    for (std::size_t i = 0; i < searched; ++i) {
      blocks_.push_back(blocks_for(tiles_[i], Effort::Search));
      tiles_[i].price = std::ranges::min(blocks_.back(), {}, mean_price).price;
    }
    const ByGuess worst = tiles_.back().price;
    for (Candidate& tile : passed_over) {
      tile.price = tile.price + worst;
      tiles_.push_back(std::move(tile));
    }
  }

  Candidate choose(Purpose purpose) {
    const auto among = [&](std::string_view what, const std::vector<Candidate>& candidates) {
      std::vector<double> prices;
      for (const Candidate& candidate : candidates)
        prices.push_back(mean_price(candidate) * (remaining_.group ? remaining_.group->blocks : 1));
      return purpose == Purpose::Commit ? builder_.choose(remaining_.nest, what, prices)
                                        : Choices::cheapest(prices);
    };
    const std::size_t tile = among("the tile", tiles_);
    const std::vector<Candidate> blocks =
        tile < blocks_.size() ? blocks_[tile] : blocks_for(tiles_[tile], Effort::Search);
    return blocks[among("the blocks", blocks)];
  }

 private:
  std::vector<Candidate> blocks_for(const Candidate& tile, Effort effort) {
    return propose_blocks(builder_, remaining_, models_.at(tile.analysis.get()), tile, effort);
  }

  ScheduleBuilder& builder_;
  const RemainingLoops& remaining_;
  std::map<const AccessAnalysis*, CostModel> models_;
  std::vector<Candidate> tiles_;
  std::vector<std::vector<Candidate>> blocks_;  ///< For the first tiles.
};

}  // namespace

bool Candidate::is_row(std::size_t d) const {
  const auto is_reused = [&](const Access& read) {
    return read.moves(*tiling.vector) && !read.moves(d);
  };
  return tiling.vector && analysis->is_pure(d) && !analysis->is_trivial(d) &&
         std::ranges::any_of(analysis->reads, is_reused);
}

std::vector<std::size_t> Candidate::reduce_dimensions() const {
  std::vector<std::size_t> dimensions = tiling.order;
  std::erase_if(dimensions, [&](std::size_t d) {
    return analysis->dimensions[d].role != Role::Reduce || analysis->is_trivial(d);
  });
  return dimensions;
}

bool packs_constant(const ScheduleBuilder& builder, const Candidate& candidate) {
  return std::ranges::any_of(candidate.tiling.packed, [&](std::size_t i) {
    return builder.reads_constant(candidate.analysis->reads[i].load);
  });
}

Candidate search(ScheduleBuilder& builder, const RemainingLoops& remaining, Purpose purpose) {
  const Nest& nest = builder.plan()[remaining.nest];
  const auto is_constant = [&](const Expr& load) { return builder.reads_constant(load); };
  if (nest.reduces() && std::ranges::any_of(collect(nest.operands, Op::Load), is_constant)) {
    // Each row of a tile has a pointer of its own, so a tile may span rows of the image.
    Search joined(builder, remaining);
    joined.add(AccessAnalysis::with_long_rows(builder, remaining));
    joined.rank();
    const Candidate best = joined.choose(Purpose::Estimate);
    if (packs_constant(builder, best) &&
        best.analysis->write.steps[best.tiling.vector.value()] == Step::Next)
      return joined.choose(purpose);
  }

  Search all(builder, remaining);
  AccessAnalysis merged(builder, remaining, /*merge=*/true);
  const auto is_merged = [](const Dimension& dimension) { return dimension.loops.size() > 1; };
  // Merged dimensions have shorter tails, but cannot be packed.
  const bool tries_both = nest.reduces() && std::ranges::any_of(merged.dimensions, is_merged);
  all.add(std::move(merged));
  if (tries_both) all.add(AccessAnalysis(builder, remaining, /*merge=*/false));
  all.rank();
  return all.choose(purpose);
}

ByGuess price_of_part(ScheduleBuilder& builder, const RemainingLoops& remaining) {
  // To look at an element of a row, and to put one in its place.
  constexpr double cycles_per_element = 0.5;
  constexpr double cycles_per_result = 30;
  const Nest& nest = builder.plan()[remaining.nest];
  if (!nest.is<Order>() && !nest.is<Scatter>())
    return search(builder, remaining, Purpose::Estimate).price;
  return by_guess([&](Guess guess) {
    double rows = 1;
    for (std::size_t d = 0; d + (nest.is<Order>() ? 1 : 0) < nest.axes.size(); ++d) {
      const double whole = builder.points({nest.axes[d]}, guess);
      const auto block = static_cast<double>(remaining.axes[d].extent);
      rows *= block > 0 ? std::min(block, whole) : whole;
    }
    const double elements = builder.points(nest.reduce_axes, guess);
    if (nest.is<Scatter>()) return rows * elements * instruction_count(nest.expressions());
    const double serial = rows * (cycles_per_element * elements +
                                  cycles_per_result * builder.points({nest.axes.back()}, guess));
    return remaining.may_fork() ? std::min(serial, parallel_time(builder.target(), serial, rows))
                                : serial;
  });
}

}  // namespace texc::autoschedule
