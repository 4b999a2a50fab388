#pragma once

#include <functional>

#include "lower/nests/loop_nest.h"
#include "lower/nests/storage_map.h"
#include "lower/nests/thread_block.h"

namespace texc::lowering {

/// The statements of the nests that are attached to the loop at `position`.
using AttachedNests = std::function<ir::Block(std::size_t position, bool may_fork)>;

struct BuiltNest {
  ir::Block allocations;  ///< Of what must outlast all its loops.
  ir::Block loops;
};

/// The statements of one nest. Only the outermost parallel loop forks, and only if `may_fork`.
/// On a GPU, `threads` are those of its launch.
///
/// A reduction accumulates a tile in registers. If reduce loops remain outside that tile, each of
/// their steps is a *reduction block*: it is combined with what the blocks before it stored, and
/// the last one runs the epilogue. Long sums are thereby summed in blocks.
BuiltNest build_nest(const LoopNest& loops, const StorageMap& storage, bool may_fork,
                     const ThreadBlock* threads, const AttachedNests& attached);

}  // namespace texc::lowering
