// The tiles that are worth a price: each dimension as the vector, at each width, with up to two
// others unrolled.

#include <algorithm>
#include <bit>

#include "autoschedule/cpu/packing.h"
#include "autoschedule/cpu/search.h"
#include "ir/vectors.h"
#include "schedule/primitives/plain_order.h"
#include "schedule/tile_limits.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

// The bounds of the search. Only the innermost dimensions are tiled.
constexpr std::size_t most_tiled_dimensions = 5;
constexpr std::int64_t few_rows = 4;
constexpr std::int64_t many_rows = 16;

class Tiles {
 public:
  Tiles(ScheduleBuilder& builder, const RemainingLoops& remaining,
        const std::shared_ptr<const AccessAnalysis>& analysis)
      : builder_(builder),
        nest_(builder.plan()[remaining.nest]),
        analysis_(*analysis),
        model_(builder, remaining, analysis_),
        tile_{analysis, Tiling(analysis_)} {
    for (std::size_t d = 0;
         d < analysis_.dimensions.size() && !(nest_.is_open() && nest_.reduces()); ++d) {
      if (analysis_.is_pure(d) && !analysis_.is_trivial(d) && !analysis_.dimensions[d].sets_a_range)
        pure_.push_back(d);
      if (pure_.size() > most_tiled_dimensions) pure_.erase(pure_.begin());
    }
  }

  std::vector<Candidate> all() && {
    nest_.is<Scan>() ? unroll_scan() : unroll_scalars();
    for (const std::size_t v : vector_dimensions()) {
      tiling_.vector = v;
      for (const std::int64_t width : widths(v)) {
        tiling_.cuts[v].tile = width;
        tiling_.lanes =
            std::has_single_bit(static_cast<std::uint64_t>(width)) ? 0 : analysis_.lanes;
        nest_.reduces() ? unroll_reduction_rows() : unroll_map();
      }
      tiling_.cuts[v].tile = 1;
    }
    return std::move(found_);
  }

 private:
  /// Whether vectors would gather at so many checked places that they gain nothing, and take
  /// seconds to compile.
  bool checks_many_lanes(std::size_t d) const {
    constexpr std::ptrdiff_t most_checks = 16;
    const auto varies = [&](const Expr& check) {
      return uses(check, analysis_.dimensions[d].axis);
    };
    return std::ranges::count_if(collect(nest_.values, Op::Bounded), varies) > most_checks;
  }

  std::vector<std::size_t> vector_dimensions() const {
    const std::vector<Dimension>& all = analysis_.dimensions;
    std::vector<std::size_t> candidates = pure_;
    if (!nest_.reduces()) {
      const auto suits = [&](std::size_t d) {
        const Step step = analysis_.write.steps[d];
        return (step == Step::Next || (step == Step::Near && nest_.is<Map>())) &&
               !checks_many_lanes(d);
      };
      std::erase_if(candidates, std::not_fn(suits));
      return candidates;
    }
    const bool any_order =
        !nest_.keeps_order() && std::ranges::none_of(all, &Dimension::sets_a_range);
    for (std::size_t d = 0; d < all.size() && !needs_plain_order(nest_); ++d) {
      if (!analysis_.is_pure(d) && !analysis_.is_trivial(d) && (any_order || d + 1 == all.size()))
        candidates.push_back(d);
    }
    return candidates;
  }

  std::vector<std::int64_t> widths(std::size_t v) const {
    const Dimension& dimension = analysis_.dimensions[v];
    const std::int64_t lanes = analysis_.lanes;
    if (dimension.is_fixed && dimension.extent < lanes)
      return {
          static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(dimension.extent)))};
    std::vector<std::int64_t> all{lanes, 2 * lanes, 4 * lanes};
    // A map gains from so wide a tile only if that spares it the loop along its rows.
    const bool is_short_row = dimension.is_fixed && dimension.extent <= 8 * lanes;
    if (8 * lanes <= max_lanes && (nest_.reduces() || is_short_row)) all.push_back(8 * lanes);
    if (!nest_.reduces()) {
      std::erase_if(all, [&](std::int64_t width) {
        return dimension.is_fixed && width >= 2 * dimension.extent;
      });
      if (dimension.period % lanes != 0) all = {dimension.period & -dimension.period};
      return all;
    }
    // Three separate vectors would each need a mask of their own in a ragged tail. With any tail,
    // and a constant to prefetch besides, they no longer fit the registers.
    const auto is_constant = [&](const Access& read) { return builder_.reads_constant(read.load); };
    const std::int64_t unit = std::ranges::any_of(analysis_.reads, is_constant) ? 3 * lanes : lanes;
    if (analysis_.is_pure(v) && dimension.is_fixed && dimension.is_whole &&
        dimension.extent % unit == 0)
      all.push_back(3 * lanes);
    return all;
  }

  /// Unrolls dimension `d` further and further while the tile fits, and calls `deeper` each time.
  template <typename F>
  void unroll(std::size_t d, std::int64_t most, F deeper) {
    std::int64_t& rows = tiling_.cuts[d].tile;
    for (rows = 2; rows <= std::min(most, analysis_.dimensions[d].extent) && offer(); ++rows)
      deeper();
    rows = 1;
  }

  /// Rows that share no vector only hide latency, which a few of the innermost do.
  std::int64_t most_rows(std::size_t d) const {
    std::int64_t room = few_rows;
    for (const std::size_t other : pure_) {
      if (other != d && other != tiling_.vector && !tile_.is_row(other))
        room /= tiling_.cuts[other].tile;
      if (other > d && other != tiling_.vector && analysis_.dimensions[other].extent > many_rows)
        room = 1;
    }
    return tile_.is_row(d) ? many_rows : room;
  }

  void unroll_reduction_rows() {
    // An operand that the vectors reuse is offered in panels; blocks.cpp also tries it in place.
    tiling_.packed.clear();
    for (std::size_t i = 0; i < analysis_.reads.size(); ++i) {
      if (packing_dimension(builder_, nest_, tile_, i) == tiling_.vector)
        tiling_.packed.push_back(i);
    }
    // One that is transposed as it is read has a row for each lane already.
    for (std::size_t i = 0; i < analysis_.reads.size(); ++i) {
      if (analysis_.is_pure(*tiling_.vector) &&
          analysis_.reads[i].steps[*tiling_.vector] == Step::Far && !tiling_.packs(i)) {
        if (tiling_.cuts[*tiling_.vector].tile <= analysis_.lanes) offer();
        return;
      }
    }
    offer();
    for (const std::size_t first : pure_) {
      if (first == tiling_.vector) continue;
      unroll(first, most_rows(first), [&] {
        for (const std::size_t second : pure_) {
          if (second != first && second != tiling_.vector && analysis_.dimensions[second].is_fixed)
            unroll(second, std::min(most_rows(second), few_rows), [] {});
        }
      });
    }
  }

  /// A map unrolls the dimension along which a strided access is contiguous: a few steps of it
  /// transpose a square in registers, and all of a short one interleave, as a pixel's channels do.
  void unroll_map() {
    const std::size_t v = *tiling_.vector;
    const bool interleaves = analysis_.write.steps[v] != Step::Next;
    if (!interleaves) offer();
    const auto bytes = static_cast<std::int64_t>(size_of(nest_.results.front()->dtype));
    const std::int64_t widest =
        std::max<std::int64_t>(analysis_.lanes, interleaves ? shuffled_bytes / bytes : 0);
    if (tiling_.cuts[v].tile > widest || nest_.is<Scan>()) return;
    for (const std::size_t d : pure_) {
      const auto crosses = [&](const Access& access) {
        return access.steps[v] == Step::Far && access.steps[d] == Step::Next;
      };
      const Dimension& dimension = analysis_.dimensions[d];
      std::int64_t& rows = tiling_.cuts[d].tile;
      if (d == v) continue;
      if (interleaves && analysis_.write.steps[d] == Step::Next && dimension.is_fixed &&
          dimension.extent <= few_rows) {
        rows = dimension.extent;
      } else if (!interleaves && std::ranges::any_of(analysis_.reads, crosses)) {
        const std::int64_t side = transposition_side(nest_.results.front()->dtype);
        rows = std::max(side, 2 * std::min(side, few_rows));
      }
      if (rows > 1) offer();
      rows = 1;
    }
  }

  /// Where gathers leave vectors little to gain, a few steps of scalar code share their indices and
  /// their loop.
  void unroll_scalars() {
    offer();
    if (pure_.empty()) return;
    const std::size_t d = pure_.back();
    const auto gathers = [](const Access& read) {
      return std::ranges::count(read.steps, Step::Irregular) > 0;
    };
    const Dimension& last = analysis_.dimensions[d];
    if (std::ranges::none_of(analysis_.reads, gathers) ||
        (nest_.reduces() && last.extent > few_rows))
      return;
    tiling_.cuts[d].tile = std::min(last.extent, few_rows);
    offer();
    tiling_.cuts[d].tile = 1;
  }

  /// Each step of a scan waits for the one before, and longer if that went through memory. So runs
  /// of steps are unrolled, in several rows side by side.
  void unroll_scan() {
    const std::size_t along = analysis_.scan_dimension();
    const Tiling plain = tiling_;
    std::ranges::stable_partition(tiling_.order, [&](std::size_t d) { return d != along; });
    offer();
    const bool is_across = !pure_.empty() && analysis_.write.steps[pure_.back()] == Step::Next;
    const std::int64_t rows = pure_.empty() ? 1
                                            : std::min(is_across ? many_rows : few_rows,
                                                       analysis_.dimensions[pure_.back()].extent);
    if (rows > 1) tiling_.cuts[pure_.back()].tile = rows;
    for (std::int64_t steps = 1; steps <= many_rows; steps *= 2) {
      tiling_.cuts[along].tile = std::min(steps, analysis_.dimensions[along].extent);
      if (!offer()) break;
    }
    tiling_ = plain;
  }

  /// Returns whether a larger tile may still fit.
  bool offer() {
    for (std::size_t d = 0; d < analysis_.dimensions.size(); ++d) {
      if (analysis_.dimensions[d].period % tiling_.cuts[d].tile != 0) return true;
    }
    if (!model_.fits_registers(tiling_)) return false;
    Candidate& offered = found_.emplace_back(tile_);
    unroll_reduction(offered);
    offered.price = model_.least_price(offered.tiling);
    return true;
  }

  ScheduleBuilder& builder_;
  const Nest& nest_;
  const AccessAnalysis& analysis_;
  CostModel model_;
  Candidate tile_;
  Tiling& tiling_ = tile_.tiling;
  std::vector<std::size_t> pure_;  ///< The dimensions that may be tiled.
  std::vector<Candidate> found_;
};

}  // namespace

std::vector<Candidate> propose_tiles(ScheduleBuilder& builder, const RemainingLoops& remaining,
                                     const std::shared_ptr<const AccessAnalysis>& analysis) {
  return Tiles(builder, remaining, analysis).all();
}

}  // namespace texc::autoschedule
