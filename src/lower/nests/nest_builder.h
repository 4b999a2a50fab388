#pragma once

#include <functional>

#include "lower/nests/loop_nest.h"
#include "lower/nests/storage_map.h"
#include "lower/nests/thread_block.h"

namespace texc::lowering {

/// The statements of the nests that are attached to the loop at `position`.
using AttachedNests = std::function<ir::Block(std::size_t position, bool may_fork)>;

/// What the loops of a recurrence hold.
struct StepContents {
  AttachedNests before;  ///< At each loop, what the steps within it read.
  AttachedNests after;   ///< And what depends on them. At the innermost, that is the step itself.
  const std::vector<ir::BufferPtr>& buffers;  ///< To allocate before the loops over time.
};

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
/// The same for a recurrence. Its loops within a step are left out: the nests there have their own.
BuiltNest build_steps(const LoopNest& loops, const StorageMap& storage, bool may_fork,
                      const ThreadBlock* threads, const StepContents& contents);

}  // namespace texc::lowering
