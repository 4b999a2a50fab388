#include "lower/nests/build_prefetches.h"

#include <algorithm>
#include <optional>
#include <ranges>

#include "ir/integer_ops.h"
#include "ir/interval.h"
#include "ir/linear.h"
#include "ir/target.h"
#include "ir/walk.h"
#include "texc/maths.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

namespace {

constexpr std::int64_t most_unrolled_lines = 8;
constexpr std::int64_t most_spread_steps = 1 << 30;

/// Touches each line of the box that `load` covers as `variables` run.
Block prefetch_box(const Expr& load, const std::vector<Axis>& variables) {
  Simplifier simplifier;
  std::vector<Expr> indices;
  std::vector<Axis> lines;
  for (const Expr& index : load->operands) {
    const Interval range = interval_of(index, variables, simplifier);
    if (!range.bounded() || index->reads_memory) return {};
    const bool is_row = indices.size() + 1 == load->operands.size();
    const std::int64_t stride =
        is_row ? cache_line / static_cast<std::int64_t>(size_of(load.dtype())) : 1;
    lines.push_back(axis(simplifier(floordiv(range.highest - range.lowest, stride) + 1), "line"));
    indices.push_back(range.lowest + lines.back() * stride);
  }
  Block block = block_of(Prefetch{make_load(buffer_of(load), indices)});
  for (const Axis& line : std::views::reverse(lines)) {
    const bool is_short = is_const(line.hi()) && line.hi()->value <= most_unrolled_lines;
    block = block_of(For{line, line.lo(), line.hi(),
                         is_short ? LoopKind::Unrolled : LoopKind::Serial, std::move(block)});
  }
  return block;
}

/// The loops' variables and names as they will be `distance` steps of one loop from now. Past its
/// last step, the count runs on into the next step of the loops outside it.
Substitution later_step(const LoopNest& loops, std::size_t position, std::int64_t distance) {
  Substitution later;
  Expr carry = make_index(distance);
  for (std::size_t i = position + 1; i-- > 0;) {
    const Axis& step = loops.levels[i].range;
    const Expr next = step + carry;
    const Expr wraps = i > 0 ? next >= step.hi() : Expr(false);
    later[step] = select(wraps, next - (step.hi() - step.lo()), next);
    carry = select(wraps, make_index(1), make_index(0));
  }
  for (std::size_t i = 0; i <= position; ++i) {
    for (const Let& let : loops.levels[i].inside)
      later[let.variable] = substitute(let.value, later);
  }
  return later;
}

/// How many steps a loop takes before the edge of the nest, so far as the loops down to `known`
/// tell.
Expr steps_run(const LoopNest& loops, std::size_t position, std::size_t known) {
  const Axis& step = loops.levels[position].range;
  const std::vector<Axis> inside = loops.variables_inside(known + 1);
  Expr end = step.hi();
  for (const LoopNest::Guard& guard : loops.guards) {
    if (guard.depth != position + 1 || guard.condition->reads_memory) continue;
    const std::optional<Boundary> edge = boundary_of(guard.condition, step);
    if (edge && edge->holds_before && !uses_any(edge->step, {inside.begin(), inside.end()}))
      end = minimum(end, edge->step);
  }
  return end;
}

/// What a step reads of a buffer.
struct Read {
  Expr load;
  std::vector<Axis> variables;  ///< Those that change within the step.
  bool is_own;
};

/// The reads of the nest itself, and of those that are computed at this loop.
std::vector<Read> reads_of(const BufferPtr& buffer, const LoopNest& loops, std::size_t position,
                           const StorageMap& storage) {
  std::vector<Read> reads;
  const auto add = [&](const LoopNest& reader, std::size_t depth) {
    for (const Expr& load : collect(reader.definition.expressions(), Op::Load)) {
      if (buffer_of(load) == buffer)
        reads.push_back({storage.place(load), reader.variables_inside(depth), &reader == &loops});
    }
  };
  add(loops, position + 1);
  for (const LoopNest* producer : loops.levels[position].attached) add(*producer, 0);
  return reads;
}

/// Runs of contiguous elements, one for each step along a dimension.
struct Runs {
  std::vector<Expr> start;
  std::int64_t length = 1;
  std::int64_t count = 1;
  std::size_t across = 0;
};

std::optional<Runs> runs_of(const Read& read) {
  Simplifier simplifier;
  Runs runs;
  for (const Expr& index : read.load->operands) {
    const Interval range = interval_of(index, read.variables, simplifier);
    if (!range.bounded() || index->reads_memory) return std::nullopt;
    const Expr span = simplifier(range.highest - range.lowest + 1);
    if (!is_const(span) || span->value < 1 || span->value > most_spread_steps / runs.length)
      return std::nullopt;
    const std::size_t d = runs.start.size();
    if (runs.length > 1 && !span.same_as(buffer_of(read.load)->shape[d])) {
      if (runs.count > 1) return std::nullopt;
      runs.count = std::exchange(runs.length, 1);
      runs.across = d - 1;
    }
    runs.length *= span->value;
    runs.start.push_back(range.lowest);
  }
  return runs;
}

/// Spreads the prefetches of a large read over the loops from `position` down to `innermost`, and
/// returns those of one innermost step. In one burst they would stall the core as the loads
/// themselves do. Nothing, if the read is small or those loops vary in length.
std::optional<Block> spread_prefetch(const Read& read, const LoopNest& loops, std::size_t position,
                                     std::int64_t distance, std::size_t innermost) {
  Expr progress = make_index(0);
  Expr steps_taken = make_index(1);
  std::int64_t steps = 1;
  for (std::size_t i = position + 1; i <= innermost; ++i) {
    const Axis& step = loops.levels[i].range;
    if (!is_const(step.lo(), 0) || !is_const(step.hi()) ||
        step.hi()->value > most_spread_steps / steps)
      return std::nullopt;
    progress = progress * step.hi() + step;
    steps_taken = steps_taken * steps_run(loops, i, position);
    steps *= std::max<std::int64_t>(step.hi()->value, 1);
  }

  const std::optional<Runs> runs = runs_of(read);
  if (!runs) return std::nullopt;
  const std::int64_t line = cache_line / static_cast<std::int64_t>(size_of(read.load.dtype()));
  const std::int64_t elements = runs->count * runs->length;
  const std::int64_t share = ceil_div(elements, steps);
  if (steps == 1 || elements <= most_unrolled_lines * line || share > most_unrolled_lines * line)
    return std::nullopt;

  const Expr stride =
      simplify(minimum(floordiv(elements - 1, maximum(steps_taken, 1)) + 1, round_up(share, line)));
  const std::vector<Expr> start = Substituter(later_step(loops, position, distance))(runs->start);
  Block block;
  for (std::int64_t offset = 0; offset < share; offset += line) {
    std::vector<Expr> place = start;
    Expr along = progress * stride + offset;
    if (runs->count > 1) {
      const std::vector<Expr> operands{along, make_index(runs->length)};
      place[runs->across] =
          place[runs->across] + make(Op::FloorDiv, Int64, operands, Mark::Natural);
      along = make(Op::Mod, Int64, operands, Mark::Natural);
    }
    place.back() = place.back() + along;
    block.emplace_back(Prefetch{make_load(buffer_of(read.load), place)});
  }
  return block;
}

}  // namespace

Block build_prefetches(const LoopNest& loops, std::size_t position, const StorageMap& storage) {
  const std::vector<Loop>& all = loops.definition.loops;
  std::size_t innermost = all.size() - 1;
  while (innermost > 0 && is_tile(all[innermost].kind)) --innermost;

  Block block;
  for (std::size_t at = position == innermost ? 0 : position; at <= position; ++at) {
    const Axis& step = loops.levels[at].range;
    for (const auto& [buffer, distance] : all[at].prefetches) {
      if (!storage.is_whole(buffer)) continue;
      for (const Read& read : reads_of(buffer, loops, at, storage)) {
        if (std::optional<Block> spread = spread_prefetch(read, loops, at, distance, innermost)) {
          if (position == innermost) append(block, std::move(*spread));
        } else if (at == position && read.is_own) {
          append(block,
                 prefetch_box(substitute(read.load, {{step, step + distance}}), read.variables));
        }
      }
    }
  }
  return block;
}

}  // namespace texc::lowering
