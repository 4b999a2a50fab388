#include "autoschedule/cpu/cost/cost_model.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>

#include "autoschedule/cpu/cost/core_time.h"
#include "autoschedule/cpu/cost/memory_time.h"
#include "autoschedule/cpu/cost/tile_counts.h"
#include "ir/dot_products.h"
#include "ir/integer_ops.h"
#include "schedule/axis_ranges.h"
#include "schedule/cost.h"
#include "schedule/selection.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

/// A larger tile takes too long to compile.
constexpr double max_tile_instructions = 200;
/// Arithmetic and waiting for a far level overlap, but for this share of the shorter.
constexpr double unhidden_share = 0.3;
/// To start on a task or a block: its number is divided into indices.
constexpr double block_cycles = 40;
/// The last thread ends later than the others by this share of a task.
constexpr double straggling = 0.12;
/// With symbolic sizes, each doubling of a task leaves more calls with too few to share out.
constexpr double large_task_price = 0.008;
/// What any call costs. Beside it, a tiny kernel gains nothing from more code.
constexpr double call_cycles = 1000;
/// Each instruction of a tile takes time to compile, and is worth this share of the run time.
constexpr double code_price = 0.0008;

/// A dimension's extent in one block of the group.
ByGuess extent_in(ScheduleBuilder& builder, const RemainingLoops& remaining,
                  const Dimension& dimension) {
  ByGuess extent{static_cast<double>(dimension.extent),
                 static_cast<double>(dimension.modest_extent)};
  const Nest& nest = builder.plan()[remaining.nest];
  for (std::size_t d = 0; d < nest.axes.size(); ++d) {
    const auto block = static_cast<double>(remaining.axes[d].extent);
    const bool is_in_it =
        nest.axes[d].same_as(dimension.axis) ||
        std::ranges::count(dimension.loops, LoopId{remaining.nest, nest.axes[d]}) > 0;
    if (block == 0 || !is_in_it) continue;
    extent = by_guess([&](Guess guess) {
      const double whole = builder.points({nest.axes[d]}, guess);
      return std::min(block, whole) * (dimension.is_whole ? extent[guess] / whole : 1);
    });
  }
  return extent;
}

CostModel::Operand describe(ScheduleBuilder& builder, const RemainingLoops& remaining,
                            const AccessAnalysis& analysis, const Access& access) {
  const BufferPtr buffer = buffer_of(access.load);
  ByGuess bytes = builder.bytes(*buffer);
  // Between two uses of an argument comes a whole call.
  ByGuess distance = builder.program_bytes();
  if (buffer->kind == Buffer::Kind::Scratch)
    distance = builder.is_constant(buffer) ? distance : bytes + bytes;
  ByGuess runs{1, 1};
  if (const std::optional<RemainingLoops::Group>& group = remaining.group) {
    const bool is_same_in_batch = !uses(access.load, group->block_axis);
    if (is_same_in_batch) distance = group->block_bytes;
    if (std::ranges::count(group->warm, buffer) > 0)
      distance = {group->block_bytes.large / 2, group->block_bytes.modest / 2};
    if (is_same_in_batch) runs = group->blocks_in_batch;
  }
  if (builder.is_constant(buffer))
    runs.large = runs.modest = std::numeric_limits<double>::infinity();

  std::vector<std::size_t> moving;
  for (std::size_t d = 0; d < analysis.dimensions.size(); ++d) {
    if (access.moves(d)) moving.push_back(d);
  }
  const auto scatters = [&](std::size_t d) {
    return access.steps[d] == Step::Irregular && analysis.dimensions[d].broken_offsets.empty();
  };
  std::ranges::sort(moving, {},
                    [&](std::size_t d) { return std::tuple(scatters(d), access.strides[d], d); });
  const auto regular =
      static_cast<std::size_t>(std::ranges::find_if(moving, scatters) - moving.begin());
  // A table that is gathered from may be of any size.
  if (regular < moving.size() && bytes.large != bytes.modest)
    distance.large = bytes.large *= unknown_growth;
  const auto straddles = [&](std::size_t d) {
    return access.strides[d] > cache_line && access.strides[d] % cache_line != 0;
  };
  const bool straddles_lines = std::ranges::any_of(moving, straddles);
  // Reads of one gathered row, such as a point's coordinates, share its lines.
  const auto is_same_row = [](const Expr& a, const Expr& b) {
    return a.same_as(b) || (is_const(a) && is_const(b));
  };
  const auto twin = std::ranges::find_if(analysis.reads, [&](const Access& read) {
    return buffer_of(read.load) == buffer && read.strides == access.strides &&
           (regular == moving.size() ||
            std::ranges::equal(read.load->operands, access.load->operands, is_same_row));
  });
  return {&access,
          static_cast<double>(size_of(access.load.dtype())),
          bytes,
          distance,
          runs,
          std::move(moving),
          regular,
          straddles_lines,
          twin != analysis.reads.end() && &*twin != &access};
}

}  // namespace

CostModel::CostModel(ScheduleBuilder& builder, const RemainingLoops& remaining,
                     const AccessAnalysis& analysis)
    : facts_{machine_of(builder.target()),   builder.target(),
             builder.plan()[remaining.nest], analysis,
             remaining.group.has_value(),    builder.share_computed(remaining.nest)} {
  for (const Dimension& dimension : analysis.dimensions)
    facts_.extents.push_back(extent_in(builder, remaining, dimension));
  for (const Access& read : analysis.reads)
    facts_.operands.push_back(describe(builder, remaining, analysis, read));
  facts_.operands.push_back(describe(builder, remaining, analysis, analysis.write));

  const Nest& nest = facts_.nest;
  if (!nest.reduces()) return;
  facts_.combiner_operations = instruction_count(nest.combiner->results);
  const std::optional<Selection> selection = selection_of(*nest.combiner);
  for (std::size_t i = 0; i < nest.accumulators.size(); ++i) {
    const auto bytes =
        static_cast<std::int64_t>(size_of(nest.accumulators[i].dtype())) * analysis.lanes;
    const bool is_numbered = selection && !selection->is_key[i] && !nest.operands[i]->reads_memory;
    facts_.accumulator_registers +=
        is_numbered ? 1 : static_cast<double>(ceil_div(bytes, facts_.target.vector_bytes));
  }
  const auto is_constant = [](const Axis& axis) { return range_of(axis) == Range::Constant; };
  facts_.combines_lanes_once =
      !nest.keeps_order() ||
      (selection && std::ranges::all_of(nest.reduce_axes | std::views::drop(1), is_constant));
}

ByGuess CostModel::price(const Tiling& tiling) const {
  const double large = price(tiling, Guess::Large);
  const auto is_known = [](const ByGuess& extent) { return extent.large == extent.modest; };
  return {large,
          std::ranges::all_of(facts_.extents, is_known) ? large : price(tiling, Guess::Modest)};
}

double CostModel::price(const Tiling& tiling, Guess guess) const {
  const LoopLevels loops(facts_, tiling, guess);
  const CoreTime core = core_time(facts_, tiling, loops, guess);
  const MemoryTime memory = memory_time(facts_, tiling, loops, guess, core.step_instructions);

  const double near = soft_max(core.cycles, memory.from_l2);
  const double overlapped =
      std::max(near, memory.awaited + memory.prefetched) +
      unhidden_share * std::min(near, memory.awaited + unhidden_share * memory.prefetched);
  double cycles = facts_.share * (overlapped + memory.exposed) +
                  block_cycles * (loops.tasks * loops.reduction_blocks / loops.parts - 1);
  if (tiling.is_parallel) {
    const double task = cycles / loops.tasks;
    cycles = parallel_time(facts_.target, cycles, loops.tasks, facts_.share);
    if (!facts_.analysis.is_fixed())
      cycles *= 1 + large_task_price * std::log2(std::max(task / facts_.machine.fork, 1.0));
  }
  return with_code(cycles + memory.combining_parts, core.code_instructions);
}

ByGuess CostModel::least_price(const Tiling& tiling) const {
  const auto under = [&](Guess guess) {
    const CoreTime core = core_time(facts_, tiling, LoopLevels(facts_, tiling, guess), guess);
    const double cycles = facts_.share * core.cycles;
    return with_code(facts_.is_in_group
                         ? cycles
                         : std::min(cycles, parallel_time(facts_.target, cycles, cycles)),
                     core.code_instructions);
  };
  const double large = under(Guess::Large);
  return {large, facts_.analysis.is_fixed() ? large : under(Guess::Modest)};
}

bool CostModel::fits_registers(const Tiling& tiling) const {
  const AccessAnalysis& analysis = facts_.analysis;
  const TileCounts tile(facts_, tiling);
  if (tile.vectors == 1) return true;
  const bool is_small = tile.operations <= max_tile_instructions;
  // A map's rows are unrolled only to transpose or to interleave, which always repays its code.
  if (!facts_.nest.reduces())
    return is_small || (tiling.vector && tile.vectors > tiling.repeats(analysis, *tiling.vector));

  // Nor may its rows evict each other from the L1 cache.
  const double way_bytes = facts_.machine.l1_way_bytes;
  for (const Access& read : analysis.reads) {
    const auto keeps_set = [&](std::size_t d) {
      return d != tiling.vector && read.moves(d) &&
             read.strides[d] % static_cast<std::int64_t>(way_bytes) == 0;
    };
    if (analysis.is_fixed() && copies(analysis, tiling, keeps_set) * way_bytes >
                                   static_cast<double>(facts_.target.l1_bytes))
      return false;
  }
  const Expr& term = facts_.nest.operands.front();
  const bool fuses_product =
      term->op == Op::Dot ? Dot::of(term).instruction->accumulates : facts_.target.has_fma;
  const double temporaries = std::min(analysis.operations, 4) + (fuses_product ? 0 : 1);
  return is_small && tile.vectors * facts_.accumulator_registers + tile.held + temporaries <=
                         facts_.target.vector_registers;
}

double CostModel::with_code(double cycles, double instructions) const {
  const double price =
      cycles + code_price * instructions * (cycles + (facts_.is_in_group ? 0 : call_cycles));
  // Guesses at many sizes may overflow.
  return std::fmin(price, std::numeric_limits<float>::max());
}

double parallel_time(const Target& target, double cycles, double tasks, double share) {
  if (tasks <= 1 || target.threads == 1) return cycles;
  // A last task that is short counts as the part that it is.
  const double whole = std::floor(tasks);
  const double threads = target.threads;
  const double longest =
      std::max(std::ceil(whole / threads), std::floor(whole / threads) + tasks - whole);
  return machine_of(target).fork + (longest + straggling + 1 - share) * cycles / tasks;
}

LoopLevels::LoopLevels(const CostModel::Facts& facts, const Tiling& tiling, Guess guess) {
  const AccessAnalysis& analysis = facts.analysis;
  const auto reduces = [&](std::size_t d) { return analysis.dimensions[d].role == Role::Reduce; };
  const auto parted = std::ranges::find_if(
      tiling.order, [&](std::size_t d) { return reduces(d) && !analysis.is_trivial(d); });
  const auto whole = [&](std::size_t d) { return facts.extents[d][guess]; };
  const auto at_most = [](double extent, std::int64_t limit) {
    return limit > 0 ? std::min(extent, static_cast<double>(limit)) : extent;
  };
  const auto part = [&](std::size_t d) {
    return at_most(whole(d), tiling.part > 0 && d == *parted ? tiling.part : 0);
  };
  const auto block = [&](std::size_t d) { return at_most(part(d), tiling.cuts[d].block); };
  const auto tile = [&](std::size_t d) { return at_most(block(d), tiling.cuts[d].tile); };

  levels.reserve(2 * tiling.order.size() + 1);
  const auto add = [&](auto suits, auto outer, auto inner) {
    double product = 1;
    for (const std::size_t d : std::views::reverse(tiling.order)) {
      if (!suits(d) || outer(d) <= inner(d)) continue;
      product *= levels.emplace_back(Level{d, outer(d) / inner(d)}).steps;
    }
    return product;
  };
  const auto leads = [&](std::size_t d) { return tiling.vector_leads && d == tiling.vector; };
  add(reduces, block, tile);
  first_tile_level = levels.size();
  add([&](std::size_t d) { return !reduces(d) && !leads(d); }, block, tile);
  add(leads, block, tile);
  first_block_level = levels.size();
  reduction_blocks = add(reduces, part, block);
  tasks = add(std::not_fn(reduces), part, block);
  parts = add(reduces, whole, part);
  tasks *= parts;
  reduction_blocks = std::ceil(reduction_blocks) * parts;
}

}  // namespace texc::autoschedule
