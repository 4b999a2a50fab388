#include "schedule/lower/build_prefetches.h"

#include <algorithm>
#include <optional>
#include <ranges>

#include "ir/integer_ops.h"
#include "ir/interval.h"
#include "ir/linear.h"
#include "ir/target.h"
#include "ir/walk.h"
#include "texc/maths.h"

namespace texc::schedule {

using namespace ir;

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

/// If a step of the loop at `position` reads one long run of memory, and takes a fixed number of
/// steps of the loops down to `innermost`, what each of those asks for of a later step's run. A
/// burst of requests would stall the core as the loads themselves do.
std::optional<Block> spread_prefetch(const Expr& load, const LoopNest& loops, std::size_t position,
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

  Simplifier simplifier;
  const std::vector<Axis> variables = loops.variables_inside(position + 1);
  std::vector<Expr> start;
  std::int64_t run = 1;
  for (const Expr& index : load->operands) {
    const Interval range = interval_of(index, variables, simplifier);
    if (!range.bounded() || index->reads_memory) return std::nullopt;
    const Expr span = simplifier(range.highest - range.lowest + 1);
    if (!is_const(span) || (run > 1 && !span.same_as(buffer_of(load)->shape[start.size()])))
      return std::nullopt;
    run *= span->value;
    start.push_back(range.lowest);
  }
  const std::int64_t line = cache_line / static_cast<std::int64_t>(size_of(load.dtype()));
  const std::int64_t share = ceil_div(run, steps);
  if (steps == 1 || run <= most_unrolled_lines * line || share > most_unrolled_lines * line)
    return std::nullopt;

  const Expr stride =
      simplifier(minimum(floordiv(run - 1, maximum(steps_taken, 1)) + 1, round_up(share, line)));
  start = Substituter(later_step(loops, position, distance))(start);
  Block block;
  for (std::int64_t offset = 0; offset < share; offset += line) {
    std::vector<Expr> place = start;
    place.back() = place.back() + progress * stride + offset;
    block.emplace_back(Prefetch{make_load(buffer_of(load), place)});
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
      for (const Expr& read : collect(loops.definition.expressions(), Op::Load)) {
        if (buffer_of(read) != buffer) continue;
        const Expr load = storage.place(read);
        if (std::optional<Block> spread = spread_prefetch(load, loops, at, distance, innermost)) {
          if (position == innermost) append(block, std::move(*spread));
        } else if (at == position) {
          append(block, prefetch_box(substitute(load, {{step, step + distance}}),
                                     loops.variables_inside(position + 1)));
        }
      }
    }
  }
  return block;
}

}  // namespace texc::schedule
