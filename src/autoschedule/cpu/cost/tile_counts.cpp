#include "autoschedule/cpu/cost/tile_counts.h"

#include <algorithm>
#include <bit>

#include "ir/vectors.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

/// For one vector of `access`, where it lies.
double rearranging_cycles(const CostModel::Facts& facts, const Tiling& tiling,
                          const Access& access) {
  const AccessAnalysis& analysis = facts.analysis;
  const std::size_t v = *tiling.vector;
  const Dimension& column = analysis.dimensions[v];
  const auto lanes = static_cast<double>(std::min<std::int64_t>(analysis.lanes, column.extent));
  const auto bytes = static_cast<double>(size_of(access.load.dtype()));
  const bool is_masked = column.is_fixed && column.extent < analysis.lanes &&
                         !std::has_single_bit(static_cast<std::uint64_t>(column.extent));
  bool is_aligned = true;
  // Whether another dimension's unrolled steps take the elements between the lanes.
  bool fills_gaps = false;
  for (std::size_t d = 0; d < analysis.dimensions.size(); ++d) {
    if (d == v) continue;
    is_aligned &= access.strides[d] % facts.target.vector_bytes == 0;
    fills_gaps |= tiling.cuts[d].tile > 1 && access.steps[d] == Step::Next && !is_masked;
  }

  const double shuffle = facts.machine.shuffle;
  const double waste =
      std::max(shuffled_bytes / (bytes * static_cast<double>(tiling.cuts[v].tile)), 1.0);
  const Step step = access.steps[v];
  if (step == Step::Same) return 0;
  // Masks that are known only as the kernel runs are slow to combine across several registers.
  if (step == Step::Next && access.load->value == Mark::Guarded && !column.is_fixed)
    return shuffle * tiling.repeats(analysis, v);
  if (step == Step::Next) return is_aligned ? 0 : 2 * load_cycles;
  if (&access == &analysis.write) {
    const bool interleaves = step == Step::Near && fills_gaps && !tiling.has_tail(analysis, v);
    return interleaves ? shuffle * static_cast<double>(access.strides[v]) / bytes * waste
                       : 1.5 * lanes * lane_cycles;
  }
  if (step == Step::Near && !is_masked) return shuffle * waste;
  if (step == Step::Irregular || is_masked) return lanes * lane_cycles;
  return fills_gaps ? shuffle * std::max(bytes / 4, 1.0) : lanes;
}

double masking_cycles(const CostModel::Facts& facts, const Tiling& tiling, const Access& access,
                      bool knows_mask) {
  const AccessAnalysis& analysis = facts.analysis;
  const Dimension& column = analysis.dimensions[*tiling.vector];
  const bool is_write = &access == &analysis.write;
  if (access.steps[*tiling.vector] != Step::Next)
    return column.is_fixed ? 0 : lane_cycles * analysis.lanes / 2;
  const bool has_instruction = facts.target.can_mask(access.load.dtype());
  if (has_instruction && !is_write) return facts.machine.masked_load;
  // It moves in pieces, one for each bit of the number of lanes that run.
  if (knows_mask)
    return lane_cycles * std::popcount(static_cast<std::uint64_t>(column.extent % analysis.lanes));
  return has_instruction ? facts.machine.masked_store : lane_cycles * analysis.lanes / 2;
}

/// Where an unrolled window slides along unrolled rows, they share what they load.
double unshared_loads(const AccessAnalysis& analysis, const Tiling& tiling, const Access& read) {
  for (std::size_t window = 0; window < analysis.dimensions.size(); ++window) {
    const auto taps = static_cast<double>(tiling.cuts[window].tile);
    if (taps == 1 || !tiling.steps_along(analysis, window) || !read.moves(window) ||
        read.steps[window] == Step::Irregular)
      continue;
    for (std::size_t d = 0; d < window; ++d) {
      const auto rows = static_cast<double>(tiling.cuts[d].tile);
      if (d != tiling.vector && analysis.is_pure(d) && read.strides[d] == read.strides[window])
        return (rows + taps - 1) / (rows * taps);
    }
  }
  return 1;
}

}  // namespace

TileCounts::TileCounts(const CostModel::Facts& facts, const Tiling& tiling) {
  const AccessAnalysis& analysis = facts.analysis;
  const auto count = [&](auto counts) { return copies(analysis, tiling, counts); };
  vectors = count([](std::size_t) { return true; });
  results = count([&](std::size_t d) { return analysis.dimensions[d].role != Role::Reduce; });
  knows_mask = tiling.vector && analysis.dimensions[*tiling.vector].is_fixed;
  for (std::size_t d = 0; d < analysis.dimensions.size(); ++d) {
    if (tiling.steps_along(analysis, d)) unrolled_steps *= static_cast<double>(tiling.cuts[d].tile);
    if (d != tiling.vector && tiling.has_tail(analysis, d)) knows_mask = false;
  }
  operations = vectors * analysis.operations;
  for (const SharedWork& work : analysis.shared_work) {
    const int broadcasts = tiling.vector && !work.moves[*tiling.vector] ? 1 : 0;
    operations +=
        count([&](std::size_t d) { return work.moves[d]; }) * (work.operations + broadcasts) -
        vectors * work.operations;
  }

  double most_held = 0;
  for (std::size_t i = 0; i < analysis.reads.size(); ++i) {
    const Access& read = analysis.reads[i];
    const double values = count([&](std::size_t d) { return read.moves(d); });
    const double loaded = values * unshared_loads(analysis, tiling, read);
    loads += loaded;
    addresses +=
        count([&](std::size_t d) { return d != tiling.vector && read.steps[d] >= Step::Far; });
    if (!tiling.vector || !read.moves(*tiling.vector)) continue;
    if (values < vectors) {
      held += values;
      most_held = std::max(most_held, values);
    }
    if (tiling.packs(i)) continue;
    loading.rearranging += loaded * rearranging_cycles(facts, tiling, read);
    loading.masking += loaded * masking_cycles(facts, tiling, read, knows_mask);
    // The rows of a square that is being transposed, and the shuffles between them.
    if (read.steps[*tiling.vector] == Step::Far) held += 2 * transposition_side(Float32) - 1;
  }
  if (tiling.reduces_lanes(analysis)) {
    // Of two sides of dot products, only the smaller stays in registers. The larger is loaded one
    // vector at a time and dropped.
    if (held > most_held) held -= most_held;
  } else if (tiling.vector) {
    storing = {results * rearranging_cycles(facts, tiling, analysis.write),
               results * masking_cycles(facts, tiling, analysis.write, knows_mask)};
  }
}

}  // namespace texc::autoschedule
