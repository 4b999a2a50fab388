#include "schedule/auto/register_tile.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "ir/integer_ops.h"
#include "schedule/auto/packing.h"
#include "schedule/primitives/primitives.h"

namespace texc::schedule {

using namespace ir;

namespace {

// The machine, in cycles. These hold within a factor of two for current x86 and Arm cores.
constexpr double operations_per_cycle = 2;
constexpr double loads_per_cycle = 2;
constexpr double instructions_per_cycle = 4;
constexpr double operation_latency = 4.6;  ///< Four, and some slack for loads that are late.
constexpr double streamed_vector = 1.2;    ///< A vector that comes from beyond the L2 cache.
constexpr double scattered_vector = 1;  ///< Extra, where each comes from another page or cache set.
constexpr double unaligned_vector = 0.1;   ///< Extra, as some straddle two cache lines.
constexpr double masked_lane = 3;          ///< For each lane of a gather under a mask.
constexpr double transposed_vector = 1.5;  ///< Extra, to transpose it in registers.
constexpr double packed_vector = 3;        ///< To copy it.
constexpr double packed_row_element = 2;
constexpr double scattered_store = 3;  ///< For each lane.
constexpr double tile_overhead = 12;   ///< Loop entry and exit.
constexpr double lanes_to_scalar = 8;
/// A last tile with fewer rows waits on latency, so it costs at least this share of a whole one.
constexpr double least_edge_share = 0.5;
/// Between tiles that are as fast, fewer loads and less code are better.
constexpr double load_tie_break = 0.06;
constexpr double code_tie_break = 0.0008;

/// More rows than this, each streamed from memory, would compete for the sets of the L1 cache.
constexpr double max_streamed_rows = 4;
constexpr double transposition_registers = 7;
constexpr double usual_blocks = 8;
constexpr double short_reduction = 256;
constexpr std::int64_t max_rows = 14;
constexpr std::int64_t max_second_unroll = 4;
constexpr std::int64_t max_tile_instructions = 160;
/// The CPU overlaps the dependent chains of neighbouring tiles if they have fewer steps than this.
constexpr double overlapped_steps = 12;
/// What any call costs. Beside it, a tiny kernel gains nothing from more code.
constexpr double call_cycles = 1000;

class Model {
 public:
  Model(Draft& draft, const Workspace& space, const Profile& profile)
      : draft_(draft),
        space_(space),
        plan_(draft.plan()),
        nest_(plan_[space.nest]),
        target_(draft.target()),
        profile_(profile),
        best_{profile, Tiling(profile), {}, std::numeric_limits<double>::infinity()} {
    for (std::size_t d = 0; d < profile.dimensions.size(); ++d) {
      const Dimension& dimension = profile.dimensions[d];
      if (profile.is_trivial(d)) continue;
      if (!profile.is_pure(d)) last_reduce_ = d;
      if (profile.is_pure(d) && !dimension.sets_a_range && !nest_.is_unbounded())
        tileable_.push_back(d);
    }
  }

  RegisterTile choose() {
    for (const Expr& total : nest_.totals) {
      registers_per_total_ += static_cast<double>(
          ceil_div(static_cast<std::int64_t>(size_of(total.dtype())) * profile_.lanes,
                   target_.vector_bytes));
    }
    // The results are written, and about as much is read, whatever the tile.
    const double outputs = profile_.points([&](std::size_t d) { return profile_.is_pure(d); });
    unavoidable_ = call_cycles + 2 * outputs / profile_.lanes * streamed_vector;
    Tiling tiling(profile_);
    consider(tiling);
    std::vector<std::size_t> vectors = tileable_;
    const bool any_order =
        !nest_.keeps_order() && std::ranges::none_of(profile_.dimensions, &Dimension::sets_a_range);
    for (std::size_t d = 0; d < profile_.dimensions.size(); ++d) {
      const bool is_last = d + 1 == profile_.dimensions.size();
      if (!profile_.is_pure(d) && !profile_.is_trivial(d) && (is_last || any_order))
        vectors.push_back(d);
    }
    for (const std::size_t v : vectors) {
      tiling.vector = v;
      prepare(v);
      for (const std::int64_t width : widths(v)) {
        tiling.cuts[v].tile = width;
        tiling.lanes = std::has_single_bit(static_cast<std::uint64_t>(width)) ? 0 : profile_.lanes;
        consider_unrolling(tiling);
      }
      tiling.cuts[v].tile = 1;
    }
    std::ranges::stable_partition(best_.tiling.order,
                                  [&](std::size_t d) { return d != best_.tiling.vector; });
    return std::move(best_);
  }

 private:
  std::vector<std::int64_t> widths(std::size_t v) const {
    const Dimension& dimension = profile_.dimensions[v];
    const std::int64_t lanes = profile_.lanes;
    if (dimension.is_fixed && dimension.extent < lanes) {
      return {
          static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(dimension.extent)))};
    }
    std::vector<std::int64_t> all{lanes, 2 * lanes, 4 * lanes, 8 * lanes};
    // Three separate vectors would each need a mask of their own in a ragged tail.
    if (profile_.is_pure(v) && dimension.is_fixed && dimension.is_whole &&
        dimension.extent % lanes == 0)
      all.push_back(3 * lanes);
    return all;
  }

  void consider_unrolling(Tiling& tiling) {
    consider(tiling);
    for (const std::size_t first : tileable_) {
      if (first == tiling.vector) continue;
      for (std::int64_t& rows = tiling.cuts[first].tile;
           ++rows <= std::min(max_rows, profile_.dimensions[first].extent);) {
        if (!consider(tiling)) break;
        for (const std::size_t second : tileable_) {
          if (second == first || second == tiling.vector || !profile_.dimensions[second].is_fixed)
            continue;
          std::int64_t& more = tiling.cuts[second].tile;
          while (++more <= std::min(max_second_unroll, profile_.dimensions[second].extent) &&
                 consider(tiling)) {
          }
          more = 1;
        }
      }
      tiling.cuts[first].tile = 1;
    }
  }

  /// What is known of a read once the vector dimension is.
  struct Operand {
    double extra = 0;  ///< Cycles for each vector loaded in place, beyond a plain load.
    double packing = std::numeric_limits<double>::infinity();  ///< Cycles to pack all of it.
    bool is_streamed = false;
  };

  bool is_transposable(const Access& read) const {
    return last_reduce_ && read.steps[*last_reduce_] == Step::Next;
  }

  bool is_packable(const Access& read, std::size_t v) const {
    const Dimension& column = profile_.dimensions[v];
    const std::optional<NestId> producer = plan_.producer(buffer_of(read.load));
    if (!profile_.is_pure(v) || (producer && plan_[*producer].is_unbounded())) return false;
    for (std::size_t d = 0; d < profile_.dimensions.size(); ++d) {
      if (read.moves(d) &&
          (read.steps[d] == Step::Irregular || profile_.dimensions[d].loops.size() > 1))
        return false;
      if (profile_.dimensions[d].sets_a_range) return false;
    }
    // All reads that the copy will serve are this one, at a plain index.
    const auto is_rival = [&](const Expr& load) {
      return !load.same_as(read.load) && buffer_of(load) == buffer_of(read.load) &&
             uses(load, column.axis);
    };
    const auto varying = std::ranges::count_if(read.load->operands,
                                               [&](const Expr& e) { return uses(e, column.axis); });
    const bool is_spaced = read.steps[v] == Step::Near && spacing_of(read.load, column.axis) > 1 &&
                           !sampling_axis(nest_, read.load, read.load->operands.size() - 1);
    return varying == 1 && (is_spaced || position(read.load->operands, column.axis) >= 0) &&
           !read.load->needs_guard &&
           std::ranges::none_of(collect(nest_.expressions(), Op::Load), is_rival);
  }

  void prepare(std::size_t v) {
    operands_.clear();
    for (const Access& read : profile_.reads) {
      Operand& operand = operands_.emplace_back();
      const double elements = profile_.points([&](std::size_t d) { return read.moves(d); });
      operand.is_streamed = elements == profile_.points();
      const Dimension& column = profile_.dimensions[v];
      const bool is_masked = column.is_fixed && column.extent < profile_.lanes &&
                             !std::has_single_bit(static_cast<std::uint64_t>(column.extent));
      const double gathering =
          static_cast<double>(std::min<std::int64_t>(profile_.lanes, column.extent)) *
          (is_masked ? masked_lane : 1);
      const double shuffling = is_transposable(read) && profile_.is_pure(v) && !is_masked
                                   ? transposed_vector
                                   : gathering;
      const bool is_scattered =
          !operand.is_streamed && profile_.is_pure(v) && !is_compact(read, profile_, target_);
      switch (read.steps[v]) {
        case Step::Same:
          // Each step takes a row operand to new lines, unless it is packed a few elements at a
          // time.
          if (is_scattered && last_reduce_ && read.strides[*last_reduce_] > 2 * cache_line) {
            operand.extra = scattered_vector;
            operand.packing = elements * packed_row_element;
          }
          continue;
        case Step::Next:
          operand.extra = is_scattered          ? scattered_vector
                          : is_aligned(read, v) ? 0
                                                : unaligned_vector;
          break;
        case Step::Near: operand.extra = transposed_vector; break;
        case Step::Far: operand.extra = shuffling; break;
        case Step::Irregular: operand.extra = gathering;
      }
      if (operand.is_streamed || !is_packable(read, v)) continue;
      const double copying = read.steps[v] == Step::Next   ? 0
                             : read.steps[v] == Step::Near ? transposed_vector
                                                           : shuffling;
      operand.packing = elements /
                        static_cast<double>(std::min<std::int64_t>(profile_.lanes, column.extent)) *
                        (packed_vector + copying);
      // In a group, one copy serves all the blocks.
      if (space_.block_axis.defined() && !uses(read.load, space_.block_axis))
        operand.packing /= usual_blocks;
      // A copy that keeps a window's overlap is of the whole region, which is smaller.
      if (position(read.load->operands, column.axis) < 0)
        operand.packing = (packed_vector + copying) * elements_in(read) / profile_.lanes;
    }
  }

  double elements_in(const Access& read) const {
    double count = 1;
    for (const Expr& extent : buffer_of(read.load)->shape)
      count *= static_cast<double>(draft_.estimate(extent));
    return count;
  }

  bool is_aligned(const Access& read, std::size_t v) const {
    for (std::size_t d = 0; d < profile_.dimensions.size(); ++d) {
      if (d != v && read.strides[d] % target_.vector_bytes != 0) return false;
    }
    return true;
  }

  /// The outermost of several dimensions often has one element, and another may serve in its place.
  bool is_batch(std::size_t d) const {
    if (nest_.axes.size() <= 2 || !profile_.dimensions[d].axis.same_as(nest_.axes.front()))
      return false;
    return std::ranges::any_of(tileable_, [&](std::size_t other) {
      return other != d && std::ranges::all_of(profile_.reads, [&](const Access& read) {
               return read.moves(d) == read.moves(other);
             });
    });
  }

  /// How many whole tiles' worth of time a dimension takes.
  double tile_count(const Tiling& tiling, std::size_t d) const {
    const Dimension& dimension = profile_.dimensions[d];
    const auto tile = static_cast<double>(tiling.cuts[d].tile);
    const double exact = static_cast<double>(dimension.extent) / tile;
    if (!dimension.is_fixed && !dimension.is_whole)
      return std::ceil(exact) + (tile - 1) / tile / (d == tiling.vector ? 1 : 4);
    if (!dimension.is_fixed && dimension.extent > 1) {
      return is_batch(d) ? exact * (1 + (tile - 1) / 2) : exact + (tile - 1) / tile / 2;
    }
    if (d == tiling.vector || exact == std::floor(exact)) return std::ceil(exact);
    return std::floor(exact) +
           std::min(least_edge_share / 2 + std::max(exact - std::floor(exact), least_edge_share),
                    1.1);
  }

  /// The most vectors that a tile should load of a streamed read. A transposed one is a row per
  /// lane.
  double max_streams(const Access& read, const Tiling& tiling) const {
    if (read.steps[*tiling.vector] == Step::Far) return 1;
    return max_streamed_rows * tiling.repeats(profile_, *tiling.vector);
  }

  /// Returns false if the tile, and so any larger one, does not fit in the registers.
  bool consider(const Tiling& tiling) {
    const std::size_t dimensions = profile_.dimensions.size();
    for (std::size_t d = 0; d < dimensions; ++d) {
      if (profile_.dimensions[d].period % tiling.cuts[d].tile != 0) return true;
    }
    const auto copies = [&](auto counts) {
      double product = 1;
      for (std::size_t d = 0; d < dimensions; ++d) {
        if (counts(d)) product *= tiling.repeats(profile_, d);
      }
      return product;
    };
    const double vectors = copies([](std::size_t) { return true; });
    double tiles = 1;
    double steps = 1;
    for (std::size_t d = 0; d < dimensions; ++d)
      (profile_.is_pure(d) ? tiles : steps) *= tile_count(tiling, d);

    double loads = 0;
    double lines = 0;  // Separate places in memory.
    double streamed = 0;
    double held = 0;  // Operands that stay in registers while others pass by.
    double elsewhere = 0;
    std::vector<std::size_t> packed;
    for (std::size_t i = 0; i < profile_.reads.size(); ++i) {
      const Access& read = profile_.reads[i];
      const double count = copies([&](std::size_t d) { return read.moves(d); });
      loads += count;
      lines +=
          copies([&](std::size_t d) { return d != tiling.vector && read.steps[d] >= Step::Far; });
      if (!tiling.vector) continue;
      const Operand& operand = operands_[i];
      if (operand.is_streamed) streamed += count;
      if (operand.is_streamed && count > max_streams(profile_.reads[i], tiling)) return false;
      if (count < vectors && profile_.reads[i].moves(*tiling.vector)) held += count;
      const double in_place = tiles * steps * count * operand.extra;
      if (operand.packing < in_place) {
        if (read.moves(*tiling.vector)) packed.push_back(i);
      } else if (read.steps[*tiling.vector] == Step::Far) {
        held += transposition_registers;
      }
      elsewhere += std::min(operand.packing, in_place);
    }
    const double operations = vectors * profile_.operations;
    const double temporaries = std::min(profile_.operations, 4) + (target_.has_fma ? 0 : 1);
    if (vectors > 1 &&
        (vectors * registers_per_total_ + held + temporaries > target_.vector_registers ||
         operations > max_tile_instructions)) {
      return false;
    }

    const bool along_reduction = tiling.vector && !profile_.is_pure(*tiling.vector);
    double step =
        std::max({operations / operations_per_cycle, loads / loads_per_cycle,
                  operation_latency * std::min(steps / overlapped_steps, 1.0),
                  (operations + loads + 2) / instructions_per_cycle, streamed * streamed_vector});
    // Column operands count extra, since they come from L2.
    step += (loads + lines + 2 * held) * load_tie_break;
    double finish = (steps > overlapped_steps ? tile_overhead : 2) + vectors;
    if (along_reduction) {
      const double combining = copies([&](std::size_t d) { return profile_.is_pure(d); }) *
                               lanes_to_scalar * profile_.operations;
      (nest_.keeps_order() ? step : finish) += combining;
    } else if (tiling.vector && profile_.write.steps[*tiling.vector] != Step::Next) {
      // A symbolic reduction may be far shorter than guessed, and then this is most of the work.
      finish += scattered_store * vectors * profile_.lanes *
                (profile_.is_fixed() ? 1 : std::max(steps / short_reduction, 1.0));
    }
    // Each dimension with a tail adds versions of the tile.
    double code = operations;
    for (std::size_t d = 0; d < dimensions; ++d) {
      if (profile_.is_pure(d) && tiling.has_tail(profile_, d)) code += operations;
    }
    if (tiling.lanes > 0 && tiling.has_tail(profile_, *tiling.vector)) code *= 3;
    const double cycles =
        (tiles * (steps * step + finish) + elsewhere + unavoidable_) * (1 + code_tie_break * code);
    if (cycles < best_.cycles) {
      best_.tiling = tiling;
      best_.packed = std::move(packed);
      best_.cycles = cycles;
    }
    return true;
  }

  Draft& draft_;
  const Workspace& space_;
  const Plan& plan_;
  const Nest& nest_;
  const Target& target_;
  const Profile& profile_;
  std::vector<std::size_t> tileable_;
  std::optional<std::size_t> last_reduce_;
  std::vector<Operand> operands_;
  double unavoidable_ = 0;
  double registers_per_total_ = 0;
  RegisterTile best_;
};

}  // namespace

bool is_compact(const Access& access, const Profile& profile, const Target& target) {
  // Lines that are a power of two apart share few sets, so they take up the room between them.
  constexpr std::int64_t way_bytes = 4096;
  double footprint = cache_line;
  for (std::size_t d = 0; d < profile.dimensions.size(); ++d) {
    if (profile.is_pure(d) || !access.moves(d)) continue;
    const std::int64_t stride = access.strides[d];
    const double lines =
        stride < cache_line
            ? static_cast<double>(stride) / cache_line
            : static_cast<double>(std::max(std::gcd(stride, way_bytes), cache_line)) / cache_line;
    footprint *= std::max(static_cast<double>(profile.dimensions[d].extent) * lines, 1.0);
  }
  return footprint <= static_cast<double>(target.l1_bytes) / 2;
}

bool RegisterTile::is_row(std::size_t d) const {
  const auto is_reused = [&](const Access& read) {
    return read.moves(*tiling.vector) && !read.moves(d);
  };
  return tiling.vector && profile.is_pure(d) && !profile.is_trivial(d) &&
         std::ranges::any_of(profile.reads, is_reused);
}

RegisterTile choose_register_tile(Draft& draft, const Workspace& space) {
  const Profile merged(draft, space, true);
  RegisterTile best = Model(draft, space, merged).choose();
  if (std::ranges::any_of(merged.dimensions,
                          [](const Dimension& d) { return d.loops.size() > 1; })) {
    // Merged dimensions have shorter tails, but cannot be packed.
    const Profile apart(draft, space, false);
    if (RegisterTile other = Model(draft, space, apart).choose(); other.cycles < best.cycles)
      return other;
  }
  return best;
}

}  // namespace texc::schedule
