#include "lower/nests/thread_block.h"

#include <algorithm>
#include <numeric>

#include "base/diagnostics.h"
#include "ir/simplify.h"
#include "ir/target.h"
#include "ir/walk.h"
#include "schedule/axis_ranges.h"
#include "schedule/primitives/primitives.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

namespace {

/// The loop that reads the partial results is unrolled up to this many steps.
constexpr std::int64_t max_unrolled_parts = 32;
/// So many neighbours share each row of a warp tile.
constexpr std::int64_t threads_per_tile_row = 4;

Expr extent_of(const Axis& range) { return simplify(range.hi() - range.lo()); }

[[noreturn]] void refuse(const Nest& nest, std::size_t position, const std::string& reason,
                         const std::string& note) {
  const Loop& loop = nest.loops[position];
  throw Error(fmt::format("cannot bind {} to {}: {}", nest.loop_name(position),
                          to_string(loop.kind), reason),
              note, loop.location);
}

std::vector<std::size_t> reduce_dimensions(const Nest& nest) {
  std::vector<std::size_t> dimensions;
  for (const Loop& loop : nest.loops) {
    if (is_thread(loop.kind) && loop.role == Role::Reduce)
      dimensions.push_back(dimension_of(loop.kind));
  }
  std::ranges::sort(dimensions);
  return dimensions;
}

std::set<std::string> nests_run_by_warps(const LoopNests& loops, const std::vector<NestId>& nests) {
  std::set<std::string> names;
  for (NestId id : nests) {
    if (!loops.at(id).definition.is_warp_tile()) continue;
    for (;; id = loops.at(id).definition.level.value().nest) {
      const Nest& nest = loops.at(id).definition;
      names.insert(nest.name);
      if (nest.storage.scope != Buffer::Kind::Register) break;
    }
  }
  return names;
}

}  // namespace

ThreadBlock::ThreadBlock(const LoopNests& loops, const std::vector<NestId>& nests)
    : name_(loops.at(nests.front()).definition.name),
      run_by_warps_(nests_run_by_warps(loops, nests)) {
  blocks_.fill(make_index(1));
  std::array<std::int64_t, 3> sizes{1, 1, 1};
  const bool takes_warps = !run_by_warps_.empty();
  if (takes_warps) sizes[0] = Gpu::warp;

  for (const NestId id : nests) {
    const Nest& nest = loops.at(id).definition;
    for (std::size_t i = 0; i < nest.loops.size(); ++i) {
      const LoopKind kind = nest.loops[i].kind;
      if (!is_bound(kind)) continue;
      const Expr extent = extent_of(loops.at(id).levels[i].range);
      const std::size_t d = dimension_of(kind);
      if (is_block(kind)) {
        if (!is_size_formula(extent))
          refuse(nest, i, "its extent varies", "partition it, and bind the outer loop");
        blocks_[d] = extent;
        continue;
      }
      const std::string split = "split it, and bind the inner loop";
      if (!is_const(extent))
        refuse(nest, i, fmt::format("its extent, {}, is not a constant", to_string(extent)), split);
      sizes[d] = std::max(sizes[d], std::min(extent->value, Gpu::max_block_threads + 1));
      if (sizes[0] * sizes[1] * sizes[2] > Gpu::max_block_threads)
        refuse(nest, i, fmt::format("a block may have at most {} threads", Gpu::max_block_threads),
               split);
      if (sizes[2] > Gpu::max_threads_along_z)
        refuse(nest, i, fmt::format("at most {} threads fit along it", Gpu::max_threads_along_z),
               split);
      if (takes_warps && sizes[0] != Gpu::warp)
        refuse(nest, i, "the rows and columns of a warp need it to be one warp of 32 threads",
               split);
    }
  }
  for (const LoopKind kind : {LoopKind::ThreadX, LoopKind::ThreadY, LoopKind::ThreadZ}) {
    threads_.emplace_back(make_variable(std::string(to_string(kind)), Variable::Kind::Axis),
                          make_index(0), make_index(sizes[dimension_of(kind)]));
  }
}

Launch ThreadBlock::launch(Block body) const { return {name_, blocks_, threads_, std::move(body)}; }

Block ThreadBlock::map_to_threads(const Axis& range, LoopKind kind, Block body) const {
  const Axis& thread = threads_[dimension_of(kind)];
  transform_expressions(body, Substituter(Substitution{{range, range.lo() + thread}}));
  const Expr extent = extent_of(range);
  if (extent.same_as(thread.hi())) return body;
  return block_of(If{thread < extent, If::Kind::Plain, std::move(body)});
}

void ThreadBlock::require_whole(const LoopNest& scan, std::size_t first) const {
  const Nest& nest = scan.definition;
  for (std::size_t i = first; i < nest.loops.size(); ++i) {
    const LoopKind kind = nest.loops[i].kind;
    if (is_thread(kind) && !extent_of(scan.levels[i].range).same_as(thread(kind).hi()))
      refuse(nest, i, "the block has more threads along it than the scan has steps", "");
    if (kind == LoopKind::ThreadX && shuffle_width() != size(0))
      refuse(nest, i,
             "the threads that share a scan along it must be a power of two, in whole warps",
             "split it by 32");
    if (is_block(kind) && size(0) != Gpu::warp)
      refuse(nest, i, "blocks share a scan only if 32 threads along x do", "");
  }
}

Expr ThreadBlock::is_needed(const Nest& nest) const {
  if (nest.storage.scope == Buffer::Kind::Register) return true;
  std::array<bool, 3> is_used{run_by_warps_.contains(nest.name), false, false};
  for (const Loop& loop : nest.loops) {
    if (is_thread(loop.kind)) is_used[dimension_of(loop.kind)] = true;
  }
  std::vector<Expr> conditions;
  for (std::size_t d = 0; d < threads_.size(); ++d) {
    if (!is_used[d] && size(d) > 1) conditions.push_back(threads_[d] == 0);
  }
  return conjunction(conditions);
}

Expr ThreadBlock::is_first(const Nest& nest) const {
  std::vector<Expr> conditions;
  for (const std::size_t d : reduce_dimensions(nest)) conditions.push_back(threads_[d] == 0);
  return conjunction(conditions);
}

std::int64_t ThreadBlock::shuffle_width() const {
  const bool has_whole_warps = size(0) * size(1) * size(2) % Gpu::warp == 0;
  return has_whole_warps ? std::gcd(size(0), Gpu::warp) : 1;
}

Block ThreadBlock::combine(const Nest& nest, const std::vector<Expr>& totals,
                           const OverTile& over_tile) const {
  const auto shuffle = [&](std::int64_t width) {
    Block steps;
    for (std::int64_t distance = 1; distance < width; distance *= 2) {
      std::vector<Expr> others;
      others.reserve(totals.size());
      for (const Expr& total : totals) others.push_back(other_thread(total, make_index(distance)));
      steps.emplace_back(Store{totals, std::move(others), nest.combiner});
    }
    return steps.empty() ? steps : over_tile(std::move(steps));
  };
  const auto shares_columns = [](const Loop& loop) {
    return loop.kind == LoopKind::WarpColumns && loop.role == Role::Reduce;
  };
  if (std::ranges::any_of(nest.loops, shares_columns)) return shuffle(threads_per_tile_row);
  Block block;
  for (const std::size_t d : reduce_dimensions(nest)) {
    // Neighbours first, so that what the first thread holds is always earlier than what it gets.
    const std::int64_t width = d == 0 ? shuffle_width() : 1;
    append(block, shuffle(width));
    if (width < size(d)) append(block, through_shared_memory(nest, totals, d, width, over_tile));
  }
  return block;
}

/// The first of every `width` threads along `dimension` holds a part.
Block ThreadBlock::through_shared_memory(const Nest& nest, const std::vector<Expr>& totals,
                                         std::size_t dimension, std::int64_t width,
                                         const OverTile& over_tile) const {
  const Axis& thread = threads_[dimension];
  const std::int64_t parts = size(dimension) / width;
  Block block;
  Fill fill{Fill::Kind::Plain, {}, {}};
  for (const Expr& total : totals) {
    const BufferPtr registers = buffer_of(total);
    std::vector<Expr> shape = registers->shape;
    for (std::size_t d = threads_.size(); d-- > 0;) {
      if (size(d) > 1) shape.push_back(make_index(d == dimension ? parts : size(d)));
    }
    fill.buffers.push_back(make_buffer(fmt::format("{}.{}", registers->name, "xyz"[dimension]),
                                       total.dtype(), std::move(shape), Buffer::Kind::Shared));
    block.emplace_back(Allocate{fill.buffers.back()});
  }
  const auto part = [&](const Expr& which) {
    std::vector<Expr> loads;
    for (std::size_t i = 0; i < totals.size(); ++i) {
      std::vector<Expr> indices = totals[i]->operands;
      for (std::size_t d = threads_.size(); d-- > 0;) {
        if (size(d) > 1) indices.push_back(d == dimension ? which : threads_[d]);
      }
      loads.push_back(make_load(fill.buffers[i], std::move(indices)));
    }
    return loads;
  };

  fill.body = block_of(If{thread % width == 0, If::Kind::Plain,
                          over_tile(block_of(Store{part(floordiv(thread, width)), totals}))});
  const Expr step = make_variable("part", Variable::Kind::Axis);
  For later{step, make_index(0), make_index(parts - 1),
            parts <= max_unrolled_parts ? LoopKind::Unrolled : LoopKind::Serial,
            block_of(Store{totals, part(step + 1), nest.combiner})};
  If gather{thread == 0, If::Kind::Plain, over_tile(block_of(std::move(later)))};
  block.emplace_back(std::move(fill));
  block.emplace_back(std::move(gather));
  return block;
}

}  // namespace texc::lowering
