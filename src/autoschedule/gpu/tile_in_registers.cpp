//     for each tile of C:                        blockIdx.x
//       for each thread's part of it:            threadIdx.x
//         for k_outer:
//           copy a box of A and one of B to shared memory
//           for k_inner, i, j:                   unrolled
//             accumulator[i, j] += A_tile[i, k] * B_tile[k, j]
//
// Along each pure dimension a block has some threads, and each of those has some accumulators. A
// search finds the counts at which a model of the multiprocessor takes least time.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "autoschedule/gpu/contraction.h"
#include "base/diagnostics.h"
#include "ir/integer_ops.h"
#include "ir/linear.h"
#include "schedule/tile_limits.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

/// What a thread holds of the results.
constexpr std::int64_t most_accumulator_bytes = 256;
/// What a thread holds of the next boxes while it works on these.
constexpr std::int64_t most_bytes_in_flight = 96;
/// Both together. That keeps a thread within 128 registers, so two blocks fit on a multiprocessor.
constexpr std::int64_t most_bytes_held = 288;
/// Two buffers and their padding fit in what every device has.
constexpr std::int64_t most_box_bytes = Gpu::static_shared_bytes / 3;
/// The inner loops are written out up to this many instructions.
constexpr std::int64_t most_unrolled = 2400;
/// The time of the search grows exponentially with these.
constexpr std::size_t most_tiled_dimensions = 4;

// In the time of one thread's multiply-add.
constexpr double cost_of_shared_load = 3;
constexpr double cost_of_shared_vector = 6;
constexpr double cost_of_global_byte = 3;

/// How a block divides its tile along one dimension.
struct Cut {
  std::int64_t threads = 1;
  std::int64_t accumulators = 1;
  /// How many of a thread's accumulators are neighbours. Such groups alternate with the other
  /// threads', so that a warp reads shared memory without conflicts.
  std::int64_t lanes = 1;
};

class Search {
 public:
  Search(const ScheduleBuilder& builder, const Contraction& contraction, std::int64_t depth)
      : contraction_(contraction),
        analysis_(contraction.analysis),
        multiprocessors_(gpu_of(builder).multiprocessors),
        tile_(reduce_tile(analysis_, depth)),
        cuts_(tile_.size()) {
    for (const Expr& accumulator : builder.plan()[contraction.id].accumulators)
      result_bytes_ += std::max<std::int64_t>(bytes_of(accumulator.dtype()), 4);
    for (std::size_t d = 0; d < tile_.size(); ++d) {
      plain_.push_back(contraction.is_plain(d));
      const auto ignores = [&](const auto& operand) { return !operand.access.moves(d); };
      if (contraction.is_tiled(d) && !analysis_.is_trivial(d) &&
          (std::ranges::any_of(contraction.operands, ignores) || is_written_along(d)))
        dimensions_.push_back(d);
    }
    std::ranges::stable_sort(dimensions_, std::greater(), [&](std::size_t d) {
      return std::pair(is_written_along(d), analysis_.dimensions[d].extent);
    });
    dimensions_.resize(std::min(dimensions_.size(), most_tiled_dimensions));
    for (const auto& operand : contraction.operands) {
      auto& indices = reaches_.emplace_back();
      for (const Expr& index : operand.access.load->operands) {
        auto& reach = indices.emplace_back();
        for (const Dimension& dimension : analysis_.dimensions)
          reach.push_back(std::abs(Linear::of(index).coefficient_of(dimension.axis)));
      }
    }
    choose(0, 1, 1);
  }

  std::vector<Cut> best;
  std::vector<std::int64_t> best_tile;
  double best_time = INFINITY;

 private:
  bool is_written_along(std::size_t d) const { return analysis_.write.steps[d] == Step::Next; }

  void choose(std::size_t i, std::int64_t threads, std::int64_t accumulators) {
    if (i == dimensions_.size()) return consider(threads, accumulators);
    const std::size_t d = dimensions_[i];
    const std::int64_t extent = analysis_.dimensions[d].extent;
    // Sevens suit the images that halve down to 7 x 7, and are tried only where they divide.
    const auto suits = [&](std::int64_t steps) {
      if (!contraction_.suits_period(d, steps)) return false;
      return steps % 7 == 0 ? analysis_.dimensions[d].is_fixed && extent % steps == 0
                            : steps < 2 * extent;
    };
    for (const std::int64_t each : {1, 2, 4, 7, 8}) {
      for (const std::int64_t count : {1, 2, 4, 7, 8, 14, 16, 32}) {
        if (threads * count > default_block_size || !suits(each * count) ||
            (each > 1 && accumulators * each * result_bytes_ > most_accumulator_bytes))
          continue;
        cuts_[d] = {count, each, plain_[d] ? std::gcd(each, floats_per_vector) : 1};
        tile_[d] = each * count;
        choose(i + 1, threads * count, accumulators * each);
      }
    }
  }

  void consider(std::int64_t threads, std::int64_t accumulators) {
    double box_bytes = 0;
    double loads = 0;
    for (std::size_t i = 0; i < reaches_.size(); ++i) {
      const Access& access = contraction_.operands[i].access;
      auto bytes = static_cast<double>(size_of(access.load.dtype()));
      for (const std::vector<std::int64_t>& reach : reaches_[i]) {
        bytes *= static_cast<double>(std::inner_product(
            reach.begin(), reach.end(), tile_.begin(), std::int64_t{1}, std::plus(),
            [](std::int64_t stride, std::int64_t steps) { return stride * (steps - 1); }));
      }
      box_bytes += bytes;
      std::int64_t elements = 1;
      std::int64_t lanes = 1;
      for (const std::size_t d : dimensions_) {
        if (!access.moves(d)) continue;
        elements *= cuts_[d].accumulators;
        lanes = std::max(lanes, cuts_[d].lanes);
      }
      loads += static_cast<double>(elements) / static_cast<double>(lanes) *
               (lanes > 2 ? cost_of_shared_vector : cost_of_shared_load);
    }
    const std::int64_t room =
        std::min(most_bytes_in_flight, most_bytes_held - accumulators * result_bytes_);
    if (box_bytes > static_cast<double>(std::min(most_box_bytes, room * threads))) return;

    double depth = 1;
    double boxes = 1;
    double written_in_a_row = Gpu::sector_bytes;
    for (std::size_t d = 0; d < tile_.size(); ++d) {
      const auto steps = static_cast<double>(tile_[d]);
      if (is_written_along(d))
        written_in_a_row = static_cast<double>(cuts_[d].threads * cuts_[d].lanes * result_bytes_);
      if (analysis_.is_pure(d)) continue;
      depth *= steps;
      boxes *= std::ceil(static_cast<double>(analysis_.dimensions[d].extent) / steps);
    }
    const auto lanes = static_cast<double>(round_up(threads, Gpu::warp));
    const double work =
        lanes * depth * (static_cast<double>(accumulators * analysis_.operations) + loads);
    const double stored = static_cast<double>(threads * accumulators * result_bytes_) *
                          std::max(Gpu::sector_bytes / written_in_a_row, 1.0);
    const double waves = std::ceil(contraction_.blocks(tile_) / multiprocessors_);
    // With less than one full block, a multiprocessor waits for its own pipelines.
    const double waiting = std::sqrt(std::max(default_block_size / (waves * lanes), 1.0));
    const double time =
        waves * waiting *
        (boxes * (work + box_bytes * cost_of_global_byte) + stored * cost_of_global_byte);
    if (time >= best_time) return;
    best_time = time;
    best = cuts_;
    best_tile = tile_;
  }

  const Contraction& contraction_;
  const AccessAnalysis& analysis_;
  std::vector<bool> plain_;  ///< `Contraction::is_plain`, for each dimension.
  double multiprocessors_;
  std::int64_t result_bytes_ = 0;
  std::vector<std::size_t> dimensions_;  ///< Those that may have more than one step.
  /// By operand, index and dimension: how far a step moves the index.
  std::vector<std::vector<std::vector<std::int64_t>>> reaches_;
  std::vector<std::int64_t> tile_;
  std::vector<Cut> cuts_;
};

/// The dimension along which a thread reads neighbours goes last. If that transposes the box, the
/// padding spreads the stores of a column over the banks.
BoxLayout layout_for(const AccessAnalysis& analysis, const Access& access,
                     const std::vector<Cut>& cuts) {
  std::optional<std::size_t> widest;
  for (std::size_t d = 0; d < cuts.size(); ++d) {
    const auto key = [&](std::size_t x) { return std::pair(cuts[x].lanes, cuts[x].threads > 1); };
    if (access.moves(d) && cuts[d].threads * cuts[d].accumulators > 1 &&
        (!widest || key(d) >= key(*widest)))
      widest = d;
  }
  if (!widest) return {};
  return {{analysis.dimensions[*widest].axis},
          access.steps[*widest] == Step::Next ? 0 : cuts[*widest].lanes};
}

/// Makes each warp 4 x 8 of the block's threads, and not two long rows of them. It then reads the
/// least from shared memory.
Loops in_warp_tiles(ScheduleBuilder& builder, Loops threads,
                    const std::vector<std::int64_t>& counts) {
  constexpr std::int64_t rows = 4;
  constexpr std::int64_t columns = Gpu::warp / rows;
  if (threads.size() != 2 || counts[0] % rows != 0 || counts[1] % (2 * columns) != 0)
    return threads;
  threads.push_back(split_off(builder, threads[0], rows, "in_warp"));
  threads.push_back(split_off(builder, threads[1], columns, "in_warp"));
  return threads;
}

void write(ScheduleBuilder& builder, const Contraction& contraction, const std::vector<Cut>& cuts,
           const std::vector<std::int64_t>& tile) {
  const NestId id = contraction.id;
  const Nest& nest = builder.plan()[id];
  const AccessAnalysis& analysis = contraction.analysis;
  Loops blocks;
  Loops threads;
  Loops accumulators;
  Loops vector;
  std::int64_t thread_count = 1;
  std::vector<std::int64_t> counts;
  for (std::size_t d = 0; d < cuts.size() && analysis.is_pure(d); ++d) {
    LoopId& loop = blocks.emplace_back(analysis.dimensions[d].loops.front());
    const Cut& cut = cuts[d];
    thread_count *= cut.threads;
    if (tile[d] == 1) continue;
    LoopId within = split_off(builder, loop, tile[d], "group");
    const bool is_vector = analysis.write.steps[d] == Step::Next && vector.empty();
    const Loops lanes = split_off_tile(builder, within, cut.lanes,
                                       is_vector ? LoopKind::Vector : LoopKind::Unrolled);
    if (cut.threads > 1) {
      threads.push_back(split_off(builder, within, cut.threads, "thread"));
      counts.push_back(cut.threads);
    }
    builder.apply<unroll>(within);
    accumulators.push_back(within);
    Loops& kept = is_vector ? vector : accumulators;
    kept = joined({kept, lanes});
  }

  threads = in_warp_tiles(builder, threads, counts);

  ReduceLoops reduce = split_reduction(builder, contraction, tile);
  std::int64_t steps = std::reduce(tile.begin(), tile.end(), std::int64_t{1}, std::multiplies());
  steps /= thread_count;
  for (std::size_t i = 0; i < reduce.inner.size(); ++i) {
    if (steps <= max_unrolled_steps && steps * analysis.operations <= most_unrolled) {
      builder.apply<unroll>(reduce.inner[i]);
    } else {
      steps /= reduce.inner_steps[i];
    }
  }
  Loops sum_blocks;
  if (!threads.empty() &&
      needs_reduction_blocks(nest, analysis.is_fixed(), builder.points(nest.reduce_axes))) {
    constexpr std::int64_t boxes_per_block = steps_per_block / 8;
    LoopId& outermost = reduce.outer.front();
    const LoopId inner = split_off(builder, outermost, boxes_per_block, "in_block");
    sum_blocks = {std::exchange(outermost, inner)};
  }
  builder.reorder(
      joined({blocks, sum_blocks, threads, reduce.outer, reduce.inner, accumulators, vector}));
  builder.apply<bind_loop>(builder.fuse(blocks, "block"), LoopKind::BlockX);
  if (!threads.empty())
    builder.apply<bind_loop>(builder.fuse(threads, "thread"), LoopKind::ThreadX);

  std::vector<BoxLayout> layouts;
  layouts.reserve(contraction.operands.size());
  for (const auto& operand : contraction.operands)
    layouts.push_back(layout_for(analysis, operand.access, cuts));
  const std::vector<NestId> copies =
      share_operands(builder, contraction, tile, layouts, reduce.outer.back(), {thread_count});
  const bool is_pipelined = std::ranges::all_of(copies, [&](NestId copy) {
    const DType dtype = builder.plan()[copy].results.front()->dtype;
    return suits_pipeline(builder, copy) && bytes_of(dtype) >= Gpu::bank_bytes;
  });
  // A step takes so long that two more hide any wait.
  const std::int64_t bytes = contraction.shared_bytes(tile);
  const std::int64_t stages =
      is_pipelined ? choose_stages(builder, id, bytes,
                                   std::min<std::int64_t>(pipeline_stages(builder, bytes), 3))
                   : 0;
  for (const NestId copy : copies)
    is_pipelined ? builder.apply<pipeline>(copy, stages) : builder.apply<double_buffer>(copy);
}

}  // namespace

bool tile_in_registers(ScheduleBuilder& builder, const Contraction& contraction) {
  // Deeper boxes need fewer barriers, so they win unless they force a worse tile.
  constexpr double price_of_less_depth = 1.02;
  std::vector<Search> searches;
  std::vector<double> prices;
  for (const std::int64_t depth : {16, 8, 4, 1}) {
    const Search search(builder, contraction, depth);
    if (search.best.empty()) continue;
    prices.push_back(search.best_time * std::pow(price_of_less_depth, searches.size()));
    searches.push_back(search);
  }
  if (searches.empty()) return false;
  const Search* chosen = &searches[builder.choose(contraction.id, "the depth", prices)];
  std::vector<std::string> sides;
  for (std::size_t d = 0; d < chosen->best.size(); ++d) {
    const Cut& cut = chosen->best[d];
    if (cut.threads * cut.accumulators == 1) continue;
    sides.push_back(fmt::format("{} x {} along {}", cut.threads, cut.accumulators,
                                name_of(contraction.analysis.dimensions[d].axis)));
  }
  builder.explain("{} reuses its operands from shared memory. Threads x totals: {}.",
                  builder.plan()[contraction.id].name, sides.empty() ? "one" : join(sides, ", "));
  write(builder, contraction, chosen->best, chosen->best_tile);
  return true;
}

}  // namespace texc::autoschedule
