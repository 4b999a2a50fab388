#include <algorithm>

#include "autoschedule/cpu/packing.h"
#include "autoschedule/cpu/reduction_tiler.h"
#include "autoschedule/cpu/tile_cost.h"
#include "autoschedule/cpu/weights.h"
#include "schedule/primitives/primitives.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

/// A tall tile takes more at a time. Past this, the hardware loses track of them.
constexpr double most_streams = 40;
/// A prefetch and its address take some seven instructions, which so many vector updates hide.
constexpr double updates_per_prefetch = 24;

}  // namespace

bool ReductionTiler::is_streamed(const Access& read) const {
  return read.steps[*tiling_.vector] == Step::Next && read.steps[depth_.back()] == Step::Far &&
         extent_of(depth_) > 4 * streamed_rows && !is_compact(read, analysis_, builder_.target());
}

/// Whether each step takes a column operand, read in place and hardly reused, to a far row.
bool ReductionTiler::streams_rows() const {
  if (!is_along_columns() || !tile_.packed.empty() || depth_.empty() || tiles_of(rows_) > 3 ||
      tiles_of(columns_) < 2 || analysis_.write.steps[*tiling_.vector] != Step::Next)
    return false;
  return std::ranges::any_of(analysis_.reads,
                             [&](const Access& read) { return is_streamed(read); });
}

/// Whether a column operand comes from beyond the L2 cache.
bool ReductionTiler::has_large_columns() const {
  return remaining_.may_fork &&
         extent_of(batch_) * extent_of(columns_) * extent_of(depth_) * element_bytes() >
             static_cast<double>(builder_.target().l2_bytes);
}

/// Whether packing would wait long for an operand from beyond the L2 cache, and the innermost
/// loop has room to ask for it.
bool ReductionTiler::fetches_ahead() const {
  const double updates =
      tile_size(rows_) * tile_size(columns_) * tile_size(depth_) / analysis_.lanes;
  return tile_.packed.size() == 1 && depth_.size() == 1 && columns_.size() == 1 &&
         tiles_of(rows_) > 1 && updates >= updates_per_prefetch && has_large_columns();
}

/// `block` is the innermost loop outside the tiles, if there is one.
void ReductionTiler::feed_operands(const std::optional<LoopId>& block) {
  for (const std::size_t i : tile_.packed) pack_columns(analysis_.reads[i], block);
  for (const Access& read : analysis_.reads) consider_packing_rows(read);
  if (streams_rows() && steps_ > most_streams && has_large_columns()) fetch_next_rows(block);
}

/// In a group, an operand that all blocks read whole is packed outside them.
void ReductionTiler::pack_columns(const Access& read, const std::optional<LoopId>& block) {
  const Dimension& column = analysis_.dimensions[*tiling_.vector];
  const std::optional<NestId> producer = builder_.plan().producer(buffer_of(read.load));
  const bool is_made_in_group = producer && builder_.plan()[*producer].level;
  if (builder_.is_constant(buffer_of(read.load)) && !is_made_in_group)
    return pack_weights(builder_, remaining_, tile_, read);
  // A task of dot products is too short to repay a copy of its own.
  std::optional<LoopId> site = !block || !is_along_columns() ? remaining_.block_loop : block;
  if (remaining_.block_axis.defined() && !uses(read.load, remaining_.block_axis) &&
      !is_made_in_group) {
    site = remaining_.batch_loop;
  }
  builder_.explain("{} is packed into panels that the tile reads straight through.",
                   buffer_of(read.load)->name);
  const NestId copy = pack(builder_, remaining_,
                           {read.load, column.axis, tiling_.cuts[*tiling_.vector].tile, site});
  const std::vector<Expr>& sources = builder_.plan().loads(copy);
  if (!block || site != block || !fetches_ahead() || sources.size() != 1 ||
      sources.front()->needs_guard)
    return;
  builder_.explain("What is packed next is fetched while these panels are in use.");
  builder_.apply<prefetch>(buffer_of(sources.front()), *site, 1);
}

void ReductionTiler::fetch_next_rows(const std::optional<LoopId>& round) {
  for (const Access& read : analysis_.reads) {
    if (!round || !is_streamed(read) || !is_predictable(read.load)) continue;
    builder_.explain("The next rows of {} are fetched meanwhile.", buffer_of(read.load)->name);
    builder_.apply<prefetch>(buffer_of(read.load), *round, 1);
  }
}

/// A row operand is read an element at a time, which is slow only if each is on a far cache line.
void ReductionTiler::consider_packing_rows(const Access& read) {
  if (!is_along_columns() || read.moves(*tiling_.vector) || depth_.empty() ||
      !remaining_.may_fork || !has_fixed_ranges())
    return;
  if (read.strides[depth_.back()] <= 2 * cache_line || tiles_of(columns_) < 3 ||
      is_compact(read, analysis_, builder_.target()))
    return;
  const auto is_rival = [&](const Expr& load) { return buffer_of(load) == buffer_of(read.load); };
  if (read.load->needs_guard ||
      std::ranges::count_if(builder_.plan().loads(remaining_.nest), is_rival) != 1)
    return;
  for (const std::size_t d : rows_) {
    const Dimension& row = analysis_.dimensions[d];
    if (read.steps[d] != Step::Next || tiling_.cuts[d].tile == 1 || row.loops.size() > 1 ||
        position(read.load->operands, row.axis) < 0)
      continue;
    builder_.explain("{} is packed too, as each step would take it to another page.",
                     buffer_of(read.load)->name);
    pack(builder_, remaining_, {read.load, row.axis, tiling_.cuts[d].tile, {}});
    return;
  }
}

}  // namespace texc::autoschedule
