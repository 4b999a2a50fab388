#include "autoschedule/cpu/tile_cost.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <ranges>
#include <utility>

#include "autoschedule/cpu/packing.h"
#include "ir/integer_ops.h"
#include "schedule/axis_ranges.h"
#include "schedule/primitives/primitives.h"
#include "schedule/selection.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

// The core. These were fitted on Zen 3, and need only be right within a factor of two.
constexpr double operations_per_cycle = 2;
constexpr double loads_per_cycle = 2;
constexpr double instructions_per_cycle = 4;
constexpr double operation_latency = 4.6;  ///< Four, and some slack for loads that are late.
/// The CPU overlaps the dependent chains of neighbouring tiles if they have fewer steps than this.
constexpr double overlapped_steps = 12;

// Cycles for a vector.
constexpr double streamed_vector = 1.2;    ///< From beyond the L2 cache.
constexpr double panel_vector = 1.9;       ///< From a panel in L2, beside the row operands.
constexpr double scattered_vector = 1;     ///< Extra, from another page or a crowded cache set.
constexpr double unaligned_vector = 0.1;   ///< Extra, as some straddle two cache lines.
constexpr double masked_vector = 0.6;      ///< Extra, for a row that does not fill it.
constexpr double transposed_vector = 1.5;  ///< Extra, for its share of the shuffles.
constexpr double packed_vector = 3;        ///< To copy it.
constexpr double masked_store = 15;        ///< Under AVX's masks.
constexpr double lanes_to_scalar = 8;      ///< To combine its lanes.

// Cycles for an element.
constexpr double masked_lane = 3;         ///< To gather it under a mask.
constexpr double ragged_lane = 16;        ///< The same, if the mask differs from row to row.
constexpr double packed_row_element = 2;  ///< To copy it with just a few neighbours.
constexpr double scattered_store = 3;     ///< To store it on its own.

constexpr double loop_cycles = 12;  ///< To enter and leave a tile's loop.
/// What any call costs. Beside it, a tiny kernel gains nothing from more code.
constexpr double call_cycles = 1000;
/// Between tiles that are as fast, fewer loads and less code are better.
constexpr double load_tie_break = 0.06;
constexpr double code_tie_break = 0.0008;

/// Lines that are a multiple of `way_bytes` apart share a set of the L1 cache, which holds so many.
constexpr double cache_ways = 8;
constexpr std::int64_t way_bytes = 4096;
/// More rows than this, each streamed from memory, would compete for the sets of the L1 cache.
constexpr double max_streamed_rows = 4;
/// Beyond this a tile takes long to compile.
constexpr double max_tile_instructions = 160;
/// Four rows, and the shuffles between them.
constexpr double transposition_registers = 7;
/// How many blocks of a group are taken to share an operand that is packed outside them.
constexpr double assumed_blocks = 8;
/// A symbolic reduction may be this short, however long it is guessed to be.
constexpr double short_reduction = 256;

/// The vectors, or the copies, that a tile has over the dimensions for which `counts` holds.
template <typename Predicate>
double copies(const AccessAnalysis& analysis, const Tiling& tiling, Predicate counts) {
  double product = 1;
  for (std::size_t d = 0; d < analysis.dimensions.size(); ++d) {
    if (counts(d)) product *= tiling.repeats(analysis, d);
  }
  return product;
}

/// The share of a whole tile's time that a last one with part of its rows takes. It waits on
/// latency, and tests each row.
double edge_share(double part) { return std::clamp(part + 0.25, 0.75, 1.1); }

}  // namespace

TileCost::TileCost(ScheduleBuilder& builder, const RemainingLoops& remaining,
                   const AccessAnalysis& analysis, std::optional<std::size_t> vector)
    : nest_(builder.plan()[remaining.nest]),
      target_(builder.target()),
      analysis_(analysis),
      vector_(vector) {
  for (std::size_t d = 0; d < analysis.dimensions.size(); ++d) {
    if (!analysis.is_pure(d) && !analysis.is_trivial(d)) last_reduce_ = d;
  }
  const std::optional<Selection> selection = selection_of(*nest_.combiner);
  for (std::size_t i = 0; i < nest_.accumulators.size(); ++i) {
    const auto bytes =
        static_cast<std::int64_t>(size_of(nest_.accumulators[i].dtype())) * analysis.lanes;
    const bool is_numbered = selection && !selection->is_key[i] && !nest_.operands[i]->reads_memory;
    registers_per_vector_ +=
        is_numbered ? 1 : static_cast<double>(ceil_div(bytes, target_.vector_bytes));
  }
  const auto has_fixed_length = [](const Axis& axis) {
    return is_const(axis.lo()) && is_const(axis.hi());
  };
  combines_lanes_once_ =
      !nest_.keeps_order() ||
      (selection && std::ranges::all_of(nest_.reduce_axes | std::views::drop(1), has_fixed_length));
  for (const Access& read : analysis.reads) {
    Operand& operand =
        operands_.emplace_back(vector ? describe(builder, remaining, read) : Operand());
    operand.depth_bytes = analysis.points([&](std::size_t d) {
      return !analysis.is_pure(d) && read.moves(d);
    }) * static_cast<double>(size_of(read.load.dtype()));
  }
}

TileCost::Operand TileCost::describe(ScheduleBuilder& builder, const RemainingLoops& remaining,
                                     const Access& read) const {
  const std::size_t v = *vector_;
  const Dimension& column = analysis_.dimensions[v];
  const double elements = analysis_.points([&](std::size_t d) { return read.moves(d); });
  Operand operand;
  operand.is_streamed = elements == analysis_.points();
  const bool is_scattered =
      !operand.is_streamed && analysis_.is_pure(v) && !is_compact(read, analysis_, target_);
  if (!read.moves(v)) {
    const bool changes_lines = last_reduce_ && read.strides[*last_reduce_] > 2 * cache_line;
    if (is_scattered && changes_lines) return {scattered_vector, elements * packed_row_element};
    return operand;
  }

  const auto lanes = static_cast<double>(std::min<std::int64_t>(analysis_.lanes, column.extent));
  const bool is_masked = column.is_fixed && column.extent < analysis_.lanes &&
                         !std::has_single_bit(static_cast<std::uint64_t>(column.extent));
  const bool transposes = read.steps[v] == Step::Far && analysis_.is_pure(v) && !is_masked &&
                          last_reduce_ && read.steps[*last_reduce_] == Step::Next;
  double shuffling = 0;
  if (read.steps[v] == Step::Next) {
    if (!is_aligned(read)) operand.in_place = unaligned_vector;
    if (is_scattered) operand.in_place = scattered_vector;
    operand.is_scattered = is_scattered && column.extent > analysis_.lanes;
    operand.is_large = analysis_.is_pure(v) && analysis_.is_fixed() && !operand.is_streamed &&
                       !is_scattered && position(read.load->operands, column.axis) >= 0 &&
                       elements * static_cast<double>(size_of(read.load.dtype())) >
                           static_cast<double>(target_.l2_bytes);
    if (is_masked) operand.in_place += masked_vector;
  } else if (read.steps[v] == Step::Near || transposes) {
    operand.in_place = shuffling = transposed_vector;
  } else {
    operand.in_place = shuffling = is_masked ? lanes * masked_lane : lanes;
  }
  if (operand.is_streamed || !is_packable(builder.plan(), read)) return operand;
  if (builder.is_constant(buffer_of(read.load)))
    return reduces_lanes() ? operand : Operand{std::max(operand.in_place, unaligned_vector), 0};

  double vectors = elements / lanes;
  if (position(read.load->operands, column.axis) < 0) {
    // A copy by phases is of the tensor, in which windows overlap.
    vectors = builder.points(axes_of(buffer_of(read.load)->shape)) / analysis_.lanes;
  } else if (remaining.block_axis.defined() && !uses(read.load, remaining.block_axis)) {
    vectors /= assumed_blocks;
  }
  operand.packing = vectors * (packed_vector + shuffling);
  return operand;
}

bool TileCost::is_packable(const Plan& plan, const Access& read) const {
  const Expr& load = read.load;
  const Expr& axis = analysis_.dimensions[*vector_].axis;
  const std::optional<NestId> producer = plan.producer(buffer_of(load));
  if (load->needs_guard || (producer && plan[*producer].is_open())) return false;
  // Dot products gain only from a transposition.
  if (reduces_lanes() && (read.steps[*vector_] != Step::Far || nest_.keeps_order())) return false;
  for (std::size_t d = 0; d < analysis_.dimensions.size(); ++d) {
    const Dimension& dimension = analysis_.dimensions[d];
    const bool is_plain = read.steps[d] != Step::Irregular && dimension.loops.size() == 1;
    if (dimension.sets_a_range || (read.moves(d) && !is_plain)) return false;
  }
  // The copy must serve this read alone, and the axis must be in just one of its indices.
  const auto varies = [&](const Expr& e) { return uses(e, axis); };
  const auto is_served = [&](const Expr& other) {
    return buffer_of(other) == buffer_of(load) && varies(other);
  };
  if (std::ranges::count_if(collect(nest_.expressions(), Op::Load), is_served) > 1 ||
      std::ranges::count_if(load->operands, varies) > 1) {
    return false;
  }
  const bool has_phases = read.steps[*vector_] == Step::Near && spacing_of(load, axis) > 1 &&
                          !sampling_axis(nest_, load, load->operands.size() - 1);
  return has_phases || position(load->operands, axis) >= 0;
}

bool TileCost::is_aligned(const Access& read) const {
  for (std::size_t d = 0; d < analysis_.dimensions.size(); ++d) {
    if (d != vector_ && read.strides[d] % target_.vector_bytes != 0) return false;
  }
  return true;
}

/// The outermost of several dimensions often has one element, and another may serve in its place.
bool TileCost::is_batch(std::size_t d) const {
  if (nest_.axes.size() <= 2 || !analysis_.dimensions[d].axis.same_as(nest_.axes.front()))
    return false;
  for (std::size_t other = 0; other < analysis_.dimensions.size(); ++other) {
    const auto moves_alike = [&](const Access& read) { return read.moves(d) == read.moves(other); };
    if (other != d && analysis_.is_pure(other) && !analysis_.is_trivial(other) &&
        std::ranges::all_of(analysis_.reads, moves_alike)) {
      return true;
    }
  }
  return false;
}

/// How many whole tiles' worth of time a dimension takes.
double TileCost::tile_count(const Tiling& tiling, std::size_t d) const {
  const Dimension& dimension = analysis_.dimensions[d];
  const auto tile = static_cast<double>(tiling.cuts[d].tile);
  const double exact = static_cast<double>(dimension.extent) / tile;
  const double chance_of_tail = (tile - 1) / tile;
  if (!dimension.is_fixed && !dimension.is_whole) {
    // Only the last block has a tail, but there a masked vector is slow.
    return std::ceil(exact) + (d == vector_ ? chance_of_tail : chance_of_tail / 4);
  }
  if (!dimension.is_fixed && dimension.extent > 1) {
    return is_batch(d) ? exact * (1 + tile) / 2 : exact + chance_of_tail / 2;
  }
  const double whole = std::floor(exact);
  return d == vector_ || exact == whole ? std::ceil(exact) : whole + edge_share(exact - whole);
}

/// The share of tiles that store under a mask though their vectors are whole. Those that lack rows
/// do, if they share their code with those that lack lanes.
double TileCost::masked_rows(const Tiling& tiling) const {
  if (!analysis_.is_fixed() || !tiling.has_tail(analysis_, *vector_)) return 0;
  double whole = 1;
  for (std::size_t d = 0; d < analysis_.dimensions.size(); ++d) {
    if (d != vector_ && analysis_.is_pure(d) && tiling.has_tail(analysis_, d))
      whole *= 1 - 1 / static_cast<double>(tiling.tiles(analysis_, d));
  }
  return 1 - whole;
}

/// What the last step along a row costs extra, for the reads that it makes lane by lane.
double TileCost::tail_cycles(const Tiling& tiling) const {
  const std::size_t v = vector_.value();
  const Dimension& row = analysis_.dimensions[v];
  const std::int64_t width = tiling.cuts[v].tile;
  double cycles = 0;
  for (const Access& read : analysis_.reads) {
    if (read.steps[v] == Step::Irregular && !is_size_formula(row.exact_extent)) {
      cycles += ragged_lane * static_cast<double>(width);
    } else if (read.moves(v) &&
               std::cmp_less(size_of(read.load.dtype()), target_.narrowest_masked_element)) {
      cycles += static_cast<double>(row.is_fixed ? row.extent % width : width / 2);
    }
  }
  return cycles;
}

std::optional<TileCost::Traffic> TileCost::traffic_of(const Tiling& tiling,
                                                      double steps_in_all) const {
  const double vectors = copies(analysis_, tiling, [](std::size_t) { return true; });
  Traffic traffic;
  int held_operands = 0;
  double most_held = 0;
  for (std::size_t i = 0; i < operands_.size(); ++i) {
    const Access& read = analysis_.reads[i];
    const Operand& operand = operands_[i];
    const double count = copies(analysis_, tiling, [&](std::size_t d) { return read.moves(d); });
    traffic.loads += count;
    traffic.places += copies(analysis_, tiling, [&](std::size_t d) {
      return d != vector_ && read.steps[d] >= Step::Far;
    });
    if (!vector_) continue;
    const auto keeps_set = [&](std::size_t d) {
      return d != vector_ && read.moves(d) && analysis_.is_fixed() &&
             read.strides[d] % way_bytes == 0;
    };
    if (copies(analysis_, tiling, keeps_set) > cache_ways) return std::nullopt;

    const Step step = read.steps[*vector_];
    if (!operand.is_streamed && reduces_lanes() && step != Step::Same &&
        count * operand.depth_bytes > static_cast<double>(target_.l1_bytes) / 2) {
      traffic.streamed += count;
    }
    if (operand.is_streamed) {
      // A transposed vector is a row per lane already.
      if (count > (step == Step::Far ? 1 : max_streamed_rows * tiling.repeats(analysis_, *vector_)))
        return std::nullopt;
      traffic.streamed += count;
    }
    // A line costs as much if the tile takes just a part of it.
    const bool splits_lines =
        operand.is_scattered &&
        tiling.repeats(analysis_, *vector_) * target_.vector_bytes < cache_line;
    const double in_place =
        steps_in_all * count * (operand.in_place + (splits_lines ? scattered_vector : 0));
    const bool is_packed = operand.packing < in_place;
    traffic.overhead += std::min(operand.packing, in_place);
    if (step == Step::Same) continue;
    if (is_packed) traffic.packed.push_back(i);
    if (is_packed ? !reduces_lanes() : operand.is_large) traffic.from_panels += count;
    if (count < vectors) {
      traffic.held += count;
      most_held = std::max(most_held, count);
      ++held_operands;
    }
    if (!is_packed && step == Step::Far) traffic.held += transposition_registers;
  }
  // In a tile of dot products, the longer side passes by the other.
  if (reduces_lanes() && held_operands > 1) traffic.held -= most_held;
  return traffic;
}

double TileCost::operations_of(const Tiling& tiling, double vectors) const {
  double operations = vectors * analysis_.operations;
  for (const SharedWork& work : analysis_.shared_work) {
    const double count = copies(analysis_, tiling, [&](std::size_t d) { return work.moves[d]; });
    const int broadcasts = vector_ && !work.moves[*vector_] ? 1 : 0;
    operations += count * (work.operations + broadcasts) - vectors * work.operations;
  }
  return operations;
}

/// Each dimension with a tail adds a version of the tile, and separate vectors each have their own.
double TileCost::code_size(const Tiling& tiling, double operations) const {
  double versions = 1;
  for (std::size_t d = 0; d < analysis_.dimensions.size(); ++d) {
    if (analysis_.is_pure(d) && tiling.has_tail(analysis_, d)) ++versions;
  }
  if (tiling.lanes > 0 && tiling.has_tail(analysis_, *vector_))
    versions *= tiling.repeats(analysis_, *vector_);
  return versions * operations;
}

std::optional<TileCost::Estimate> TileCost::operator()(const Tiling& tiling) const {
  const auto is_pure = [&](std::size_t d) { return analysis_.is_pure(d); };
  double tiles = 1;
  double steps = 1;
  for (std::size_t d = 0; d < analysis_.dimensions.size(); ++d)
    (is_pure(d) ? tiles : steps) *= tile_count(tiling, d);
  std::optional<Traffic> traffic = traffic_of(tiling, tiles * steps);
  if (!traffic) return std::nullopt;

  const double vectors = copies(analysis_, tiling, [](std::size_t) { return true; });
  const double operations = operations_of(tiling, vectors);
  const double temporaries = std::min(analysis_.operations, 4) + (target_.has_fma ? 0 : 1);
  const double registers = vectors * registers_per_vector_ + traffic->held + temporaries;
  if (vectors > 1 && (registers > target_.vector_registers || operations > max_tile_instructions))
    return std::nullopt;

  double per_step =
      std::max({operations / operations_per_cycle, traffic->loads / loads_per_cycle,
                (operations + traffic->loads + 2) / instructions_per_cycle,
                operation_latency * std::min(steps / overlapped_steps, 1.0),
                traffic->streamed * streamed_vector, traffic->from_panels * panel_vector});
  // What is held counts extra, since it comes from L2.
  per_step += (traffic->loads + traffic->places + 2 * traffic->held) * load_tie_break;
  double per_tile = (steps > overlapped_steps ? loop_cycles : 2) + vectors;
  if (reduces_lanes()) {
    (combines_lanes_once_ ? per_tile : per_step) +=
        copies(analysis_, tiling, is_pure) * lanes_to_scalar * analysis_.operations;
    per_tile += copies(analysis_, tiling, is_pure) * tail_cycles(tiling);
  } else if (vector_ && analysis_.write.steps[*vector_] != Step::Next) {
    const double weight = analysis_.is_fixed() ? 1 : std::max(steps / short_reduction, 1.0);
    per_tile += scattered_store * vectors * analysis_.lanes * weight;
  } else if (vector_ && target_.has_avx_masks) {
    per_tile += masked_store * vectors * masked_rows(tiling);
  }

  // The results are written, and about as much is read, whatever the tile.
  const double unavoidable =
      call_cycles + 2 * analysis_.points(is_pure) / analysis_.lanes * streamed_vector;
  const double cycles = tiles * (steps * per_step + per_tile) + traffic->overhead + unavoidable;
  return Estimate{cycles * (1 + code_tie_break * code_size(tiling, operations)),
                  std::move(traffic->packed)};
}

bool is_compact(const Access& access, const AccessAnalysis& analysis, const Target& target) {
  // Lines that are a power of two apart share few sets, so they take up the room between them.
  double footprint = cache_line;
  for (std::size_t d = 0; d < analysis.dimensions.size(); ++d) {
    if (analysis.is_pure(d) || !access.moves(d)) continue;
    const std::int64_t stride = access.strides[d];
    // A row that starts within a line mostly reaches into the next.
    const std::int64_t period = std::gcd(stride, way_bytes);
    const auto bytes =
        static_cast<double>(period < cache_line ? std::min(stride, 2 * cache_line) : period);
    footprint *=
        std::max(static_cast<double>(analysis.dimensions[d].extent) * bytes / cache_line, 1.0);
  }
  return footprint <= static_cast<double>(target.l1_bytes) / 2;
}

}  // namespace texc::autoschedule
