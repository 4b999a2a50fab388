#include <algorithm>
#include <bit>

#include "autoschedule/cpu/rules.h"
#include "autoschedule/cpu/tiling.h"
#include "ir/vectors.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

/// A step has about this many instructions: enough to hide the loop's own, and to give the CPU
/// independent work, without long tails or much code.
constexpr int instructions_per_step = 16;
constexpr int max_vectors_per_step = 4;
constexpr int max_paired_instructions = 48;
/// A transposition writes a few rows for this many elements, then the next few. The lines that it
/// has read in part stay in the cache meanwhile, and each row is a stream that the CPU prefetches.
constexpr double transposed_run = 512;
/// A scan's tile. More rows would compete for the sets of the L1 cache.
constexpr std::int64_t scanned_rows = 4;
constexpr std::int64_t longest_scanned_run = 16;
constexpr int max_scan_instructions = 200;
/// Fewer columns than this are faster one by one, as a part of a vector is slow to store and
/// reload.
constexpr std::int64_t least_scanned_row = 16;
/// A task of a scan down columns takes this much of each row, so that the CPU prefetches it.
constexpr double scanned_run_bytes = 2048;

/// The dimension along which most strided reads are contiguous, if any are.
std::optional<std::size_t> transposed_dimension(const AccessAnalysis& analysis, std::size_t v) {
  for (std::size_t d = analysis.dimensions.size(); d-- > 0;) {
    const auto crosses = [&](const Access& read) {
      return read.steps[v] == Step::Far && read.steps[d] == Step::Next;
    };
    if (d != v && analysis.is_pure(d) && std::ranges::any_of(analysis.reads, crosses)) return d;
  }
  return std::nullopt;
}

/// Each step of a scan waits for the one before, and longer if that went through memory. So runs of
/// steps are unrolled, in several rows side by side.
void tile_scan_along_rows(ScheduleBuilder& builder, const RemainingLoops& remaining,
                          const AccessAnalysis& analysis, const std::vector<std::size_t>& pure,
                          int instructions) {
  const Nest& nest = builder.plan()[remaining.nest];
  Tiling tiling(analysis);
  const auto scanned = std::ranges::find(analysis.dimensions, Role::Ordered, &Dimension::role);
  const auto along = static_cast<std::size_t>(scanned - analysis.dimensions.begin());
  std::ranges::stable_partition(tiling.order, [&](std::size_t d) { return d != along; });
  const std::int64_t steps = std::max(max_scan_instructions / instructions, 1);
  std::int64_t rows = 1;
  if (!pure.empty()) {
    const std::size_t d = pure.back();
    const std::int64_t most =
        analysis.write.steps[d] == Step::Next ? least_scanned_row : scanned_rows;
    tiling.cuts[d].tile = rows = std::min({most, steps, analysis.dimensions[d].extent});
  }
  tiling.cuts[along].tile = std::min({steps / rows, longest_scanned_run, scanned->extent});

  const double cycles_per_tile = static_cast<double>(scanned->extent * rows) * instructions;
  tiling.is_parallel =
      remaining.may_fork && analysis.points() * instructions > least_parallel_cycles;
  if (tiling.is_parallel)
    tiling.choose_blocks(analysis, pure, least_parallel_cycles / 2 / cycles_per_tile);
  builder.explain("{} takes {} steps at a time, in each of {} rows.", nest.name,
                  tiling.cuts[along].tile, rows);
  write_tiling(builder, analysis, tiling);
}

}  // namespace

void tile_map(ScheduleBuilder& builder, const RemainingLoops& remaining) {
  const Nest& nest = builder.plan()[remaining.nest];
  const AccessAnalysis analysis(builder, remaining, true);
  Tiling tiling(analysis);
  std::vector<std::size_t> pure;
  for (const std::size_t d : tiling.order) {
    if (analysis.is_pure(d) && !analysis.is_trivial(d)) pure.push_back(d);
  }
  const int instructions = analysis.operations + static_cast<int>(analysis.reads.size()) + 1;
  const auto suits_vectors = [&](std::size_t d) {
    const Dimension& row = analysis.dimensions[d];
    return analysis.write.steps[d] == Step::Next &&
           (!row.is_fixed || row.extent >= least_scanned_row);
  };
  if (nest.is<Scan>() && (pure.empty() || !suits_vectors(pure.back())))
    return tile_scan_along_rows(builder, remaining, analysis, pure, instructions);
  if (pure.empty()) return;

  std::size_t v = pure.back();
  // A row of a few elements, such as a pixel's channels, is unrolled, and the vector runs across
  // rows.
  const auto is_far = [&](const Access& read) { return read.steps[v] >= Step::Far; };
  const bool is_interleaved = pure.size() > 1 && analysis.dimensions[v].is_fixed &&
                              analysis.dimensions[v].extent < 4 &&
                              std::ranges::any_of(analysis.reads, is_far);
  if (is_interleaved) {
    tiling.cuts[v].tile = analysis.dimensions[v].extent;
    v = pure[pure.size() - 2];
  }
  const Dimension& last = analysis.dimensions[v];
  const auto is_gathered = [&](const Access& read) { return read.steps[v] == Step::Irregular; };
  const bool is_mostly_gathers =
      2 * std::ranges::count_if(analysis.reads, is_gathered) > analysis.operations;
  std::optional<std::size_t> across;
  if ((is_interleaved || analysis.write.steps[v] == Step::Next) && !is_mostly_gathers) {
    if (!is_interleaved) across = transposed_dimension(analysis, v);
    // Polynomials side by side hide each other's latency.
    int least = instructions <= max_paired_instructions ? 2 : 1;
    if (least == 2 && analysis.operations >= instructions_per_step && last.is_fixed)
      least = max_vectors_per_step;
    // Masks that are known only as the kernel runs are slow to combine across several registers.
    const auto is_guarded = [](const Access& read) { return read.load->needs_guard; };
    const bool has_masks = !last.is_fixed && std::ranges::any_of(analysis.reads, is_guarded);
    const int vectors =
        across || is_interleaved || has_masks
            ? 1
            : std::clamp(instructions_per_step / instructions, least, max_vectors_per_step);
    std::int64_t width =
        analysis.lanes * static_cast<std::int64_t>(std::bit_floor(static_cast<unsigned>(vectors)));
    // A short row is better without a tail than with wide steps.
    while (last.is_fixed && width > analysis.lanes && last.extent % width != 0 &&
           last.extent < 8 * width)
      width /= 2;
    while (last.period % width != 0) width /= 2;
    while (last.is_fixed && width / 2 >= last.extent) width /= 2;
    tiling.vector = v;
    tiling.cuts[v].tile = width;
  }

  const double cycles = analysis.points() * instructions / (tiling.vector ? analysis.lanes : 1);
  tiling.is_parallel = remaining.may_fork && cycles > least_parallel_cycles;
  if (across) {
    const int side = transposition_side(nest.results.front()->dtype);
    tiling.cuts[*across].tile = std::max(side, std::min(2 * side, 8));
    for (const std::size_t d : pure) tiling.cuts[d].block = 1;
    tiling.choose_blocks(analysis, {v}, transposed_run / static_cast<double>(tiling.cuts[v].tile));
    tiling.cuts[*across].block = tiling.cuts[*across].tile;
    std::ranges::stable_partition(tiling.order, [&](std::size_t d) { return d != *across; });
    builder.explain("{} reads along {} and writes along {}, so it transposes in registers.",
                    nest.name, name_of(analysis.dimensions[*across].axis), name_of(last.axis));
  } else {
    const double steps = analysis.points([&](std::size_t d) { return !analysis.is_pure(d); });
    double vectors = least_parallel_cycles / 2 / instructions / steps;
    if (nest.is<Scan>()) {
      const double share =
          static_cast<double>(last.extent) / analysis.lanes / builder.target().threads;
      vectors =
          std::max(vectors, std::min(scanned_run_bytes / builder.target().vector_bytes, share));
    }
    const auto width =
        static_cast<double>(std::max<std::int64_t>(tiling.cuts[v].tile, analysis.lanes));
    if (tiling.is_parallel) tiling.choose_blocks(analysis, pure, vectors * analysis.lanes / width);
    if (tiling.vector)
      builder.explain("{} is written {} elements at a time.", nest.name, tiling.cuts[v].tile);
  }
  write_tiling(builder, analysis, tiling);
}

}  // namespace texc::autoschedule
