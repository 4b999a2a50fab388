#pragma once

// The passes of lowering, in the order in which they run. Each has a file of the same name.

#include <vector>

#include "ir/statement.h"
#include "ir/target.h"
#include "schedule/plan.h"

namespace texc::schedule {

// On the plan.

/// Rewrites each parallel loop whose steps are not independent into one whose steps are: a
/// reduction gets partial results, and a scatter gives each thread its own rows.
void separate_parallel_steps(Plan& plan, const ir::Target& target);

/// Moves vector loops innermost, gives a site to each nest that cannot do without, and refuses a
/// site that does not enclose all its nest's readers.
void settle_sites(Plan& plan);

/// The outputs that may share memory with an input: each element of the input is read, if at all,
/// before the same element of the output is written. A scatter that is called so skips its copy,
/// and checks all its indices before it changes anything; but not on a GPU.
std::vector<ir::Alias> allow_aliases(Plan& plan, const ir::Target& target);

/// Where a vector loop clamps or wraps an index, states the load as a choice between a contiguous
/// one and the original. Like padding, that is then settled for whole tiles.
void separate_borders(Plan& plan);

// On loop nests.

/// Simplifies each expression with what the loops and conditions around it imply, and drops what
/// cannot run.
void simplify_statements(ir::Block& block);

/// Turns a condition at the top of a serial loop into that loop's bounds.
void tighten_loops(ir::Block& block);

// From there to vector code.

/// Keeps a long sum of floats from drifting: its accumulators start afresh every few hundred steps,
/// and what they held joins a second total. It runs after `tighten_loops`, which tells how long the
/// loops are, and leaves alone those that a schedule has already cut short.
void block_long_sums(ir::Block& block, const ir::Target& target);

/// The same for a scatter, whose accumulators are all its results: every few hundred steps, the
/// elements that one of those steps updated move to a log, which is added back later.
void set_scattered_totals_aside(ir::Block& block);

/// Gives each access a single offset.
void flatten(ir::Block& block);
/// That offset, for a load with an index per dimension.
Expr offset_of(const Expr& load);

/// Drops the vector guards that protect nothing, so that a tile of accumulators over packed
/// operands needs no masks. It needs flat offsets to tell which loads are contiguous.
void drop_overhangs(ir::Block& block);

/// Makes two versions of a tile that has edges: one for when it is whole, and one for the rest. The
/// branch goes as far out as its condition allows.
void split_edges(ir::Block& block);

/// Cuts a vector loop over accumulators into ones whose widths are powers of two. LLVM would keep
/// each lane of any other width in a register of its own.
void split_odd_vectors(ir::Block& block);

void unroll_loops(ir::Block& block);

/// Where a loop's tiles are whole for a range of steps, makes one loop for those and others for the
/// edges. It runs once the versions are simplified, as it drops the condition that they relied on.
void peel_edges(ir::Block& block);

/// Turns vector loops into vector operations and their guards into masks. It runs after unrolling,
/// so that all index arithmetic is simplified while it is still scalar.
void vectorize_loops(ir::Block& block);

/// Replaces neighbouring strided loads with contiguous ones and a transposition in registers.
void transpose_loads(ir::Block& block);

/// Joins neighbouring strided stores that fill each other's gaps into one contiguous store.
void interleave_stores(ir::Block& block);

/// Spells out what no back end has: combining stores, maths functions and half-precision
/// arithmetic.
void expand_operations(ir::Block& block, const ir::Target& target);

}  // namespace texc::schedule
