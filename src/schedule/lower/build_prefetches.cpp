#include "schedule/lower/build_prefetches.h"

#include <ranges>

#include "ir/interval.h"
#include "ir/target.h"
#include "ir/walk.h"

namespace texc::schedule {

using namespace ir;

namespace {

constexpr std::int64_t most_unrolled_lines = 8;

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

}  // namespace

Block build_prefetches(const LoopNest& loops, std::size_t position, const StorageMap& storage) {
  Block block;
  const Axis& step = loops.levels[position].range;
  for (const auto& [buffer, distance] : loops.definition.loops[position].prefetches) {
    if (!storage.is_whole(buffer)) continue;
    for (const Expr& load : collect(loops.definition.expressions(), Op::Load)) {
      if (buffer_of(load) != buffer) continue;
      append(block, prefetch_box(substitute(storage.place(load), {{step, step + distance}}),
                                 loops.variables_inside(position + 1)));
    }
  }
  return block;
}

}  // namespace texc::schedule
