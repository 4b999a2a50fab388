#pragma once

// The passes for a CPU alone, in the order in which they run. Each has a file of the same name.

#include "ir/statement.h"
#include "ir/target.h"
#include "schedule/plan.h"

namespace texc::lowering {

// On the plan.

/// Rewrites each parallel loop whose steps are not independent into one whose steps are: a
/// reduction gets partial results, and a scatter gives each thread its own rows.
void separate_parallel_steps(schedule::Plan& plan, const ir::Target& target);

/// Tells each nest that is needed only under a mask so, and takes that mask out of its definition.
void narrow_to_demand(schedule::Plan& plan);

/// Where a vector loop clamps or wraps an index, states the load as a choice between a contiguous
/// one and the original. Like padding, that is then settled for whole tiles.
void separate_borders(schedule::Plan& plan);

// From loop nests to vector code.

/// `block_long_sums` for a scatter, whose accumulators are all its results: every few hundred
/// steps, the elements that one of those steps updated move to a log, which is added back later.
void block_scattered_sums(ir::Block& block);

/// Drops the vector guards that protect nothing, so that a tile of accumulators over packed
/// operands needs no masks. It needs flat offsets to tell which loads are contiguous.
void drop_overhangs(ir::Block& block);

/// Cuts a vector loop over accumulators into ones whose widths are powers of two. LLVM would keep
/// each lane of any other width in a register of its own.
void split_odd_vectors(ir::Block& block);

void unroll_loops(ir::Block& block);

/// Where a loop's tiles are whole for a range of steps, makes one loop for those and others for the
/// edges. It runs once the versions are simplified, as it drops the condition that they relied on.
void peel_edges(ir::Block& block);

/// Where a vector of several registers meets an edge whose place is not known, loops over the
/// registers that it fills. It runs once edges are peeled, as that makes many places known.
void shorten_last_vectors(ir::Block& block, const ir::Target& target);

/// Turns vector loops into vector operations and their guards into masks. It runs after unrolling,
/// so that all index arithmetic is simplified while it is still scalar.
void vectorize_loops(ir::Block& block);

/// Gives stores that compute with vectors of indices a version in 32 bits, for small numbers.
void narrow_indices(ir::Block& block);

/// Replaces neighbouring strided loads with contiguous ones and a transposition in registers.
void transpose_loads(ir::Block& block);

/// Joins neighbouring strided stores that fill each other's gaps into one contiguous store.
void interleave_stores(ir::Block& block);

/// Reads whole vectors of elements that the CPU cannot mask, where that stays within their buffer.
void unmask_loads(ir::Block& block, const ir::Target& target);

}  // namespace texc::lowering
