#include <algorithm>

#include "autoschedule/cpu/search.h"
#include "ir/vectors.h"
#include "schedule/tile_limits.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

/// A stencil with this many points is written out whole: its rows then share what they load.
constexpr std::int64_t max_stencil = 12;
/// Any other innermost axis is unrolled by this much, or whole if it is less than twice as long.
/// That spares the front end when a core is shared.
constexpr std::int64_t default_steps = 4;
/// Either stops at this many instructions. The edge version of a tile counts half.
constexpr double max_instructions = 72;

double instructions_per_step(const Candidate& tile, std::size_t v) {
  const AccessAnalysis& analysis = *tile.analysis;
  double instructions = analysis.operations;
  for (std::size_t i = 0; i < analysis.reads.size(); ++i) {
    if (analysis.reads[i].steps[v] > Step::Next && !tile.tiling.packs(i))
      instructions += transposition_side(Float32);
  }
  for (std::size_t d = 0; d < analysis.dimensions.size(); ++d) {
    instructions *=
        tile.tiling.repeats(analysis, d) * (tile.tiling.has_tail(analysis, d) ? 1.5 : 1);
  }
  return instructions;
}

/// Where a window slides along an unrolled dimension, its steps load the same elements. LLVM would
/// keep those in registers, and spill the accumulators instead.
bool slides_along_tile(const Candidate& tile, const Dimension& window) {
  for (std::size_t d = 0; d < tile.analysis->dimensions.size(); ++d) {
    if (d == tile.tiling.vector || tile.tiling.cuts[d].tile == 1) continue;
    const auto slides = [&](const Expr& index) {
      return uses(index, window.axis) && uses(index, tile.analysis->dimensions[d].axis);
    };
    for (const Access& read : tile.analysis->reads) {
      if (std::ranges::any_of(read.load->operands, slides)) return true;
    }
  }
  return false;
}

/// In a copy that is stored by phases, a step of the window that is not unrolled must divide to
/// find its place.
bool changes_phase(const Candidate& tile, const Dimension& window) {
  return std::ranges::any_of(tile.tiling.packed, [&](std::size_t i) {
    const Access& read = tile.analysis->reads[i];
    return read.steps[*tile.tiling.vector] == Step::Near &&
           uses(read.load->operands.back(), window.axis);
  });
}

}  // namespace

void unroll_reduction(Candidate& tile) {
  const AccessAnalysis& analysis = *tile.analysis;
  Tiling& tiling = tile.tiling;
  const std::vector<std::size_t> reduced = tile.reduce_dimensions();
  if (!tiling.vector || !analysis.is_pure(*tiling.vector) || reduced.empty()) return;
  const std::size_t v = *tiling.vector;
  const double most_steps = max_instructions / instructions_per_step(tile, v);

  const auto is_open = [](const Dimension& d) {
    return d.role != Role::Pure && (!d.is_fixed || d.sets_a_range);
  };
  const double points = analysis.points([&](std::size_t d) { return !analysis.is_pure(d); });
  if (std::ranges::none_of(analysis.dimensions, is_open) &&
      points <= std::clamp<double>(1.5 * most_steps, default_steps, max_stencil)) {
    for (const std::size_t d : reduced) tiling.cuts[d].tile = analysis.dimensions[d].extent;
    return;
  }

  const Dimension& last = analysis.dimensions[reduced.back()];
  if (last.sets_a_range || last.is_masked) return;
  std::int64_t room = max_tile_elements;
  for (const auto& cut : tiling.cuts) room /= cut.tile;
  const std::int64_t steps = last.extent < 2 * default_steps ? last.extent : default_steps;
  const bool is_worth_it = static_cast<double>(steps) <= most_steps || changes_phase(tile, last);
  if (last.is_fixed && last.extent % steps == 0 && is_worth_it && !slides_along_tile(tile, last)) {
    tiling.cuts[reduced.back()].tile = steps;
  }
  for (std::size_t i = 0; i < analysis.reads.size(); ++i) {
    const Access& read = analysis.reads[i];
    // Half a cache line of each row is transposed at once, so little is lost if rows evict each
    // other.
    const std::int64_t columns = 2 * std::int64_t{transposition_side(read.load.dtype())};
    if (read.steps[v] == Step::Far && read.steps[reduced.back()] == Step::Next &&
        !tile.tiling.packs(i) && last.extent >= 2 * columns) {
      tiling.cuts[reduced.back()].tile = std::min(columns, room);
    }
  }
}

}  // namespace texc::autoschedule
