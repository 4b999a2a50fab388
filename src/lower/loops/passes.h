#pragma once

// The passes over statements that both targets use, in the order in which they run. Each has a file
// of the same name.

#include "base/pass_observer.h"
#include "ir/statement.h"
#include "ir/target.h"

namespace texc::lowering {

/// Simplifies each expression with what the loops and conditions around it imply, and drops what
/// cannot run.
void simplify_statements(ir::Block& block);

/// Turns a condition at the top of a serial loop into that loop's bounds.
void tighten_loops(ir::Block& block);
/// Narrows the loop to the steps where `condition` holds. False if those are not a range.
bool narrow_loop(ir::For& loop, const Expr& condition);

/// Simplifies and tightens, which leaves a CPU's loops as `texc lower` prints them.
void simplify_loops(ir::Function& function, const PassObserver& finished);

/// Keeps a long sum of floats from drifting: its accumulators start afresh every few hundred steps,
/// and what they held joins a second total. It runs after `tighten_loops`, which tells how long the
/// loops are, and leaves alone those that a schedule has already cut short.
void block_long_sums(ir::Block& block, const ir::Target& target);

/// Gives each access a single offset.
void flatten(ir::Block& block);

/// Makes two versions of a tile that has edges: one for when it is whole, and one for the rest. The
/// branch goes as far out as its condition allows.
void split_edges(ir::Block& block);
/// The same for each vector that still has an edge. A GPU has no masks for part of one.
void split_vector_edges(ir::Block& block);

/// Where both sides of a select use one large part that needs a guard, computes it once. It runs
/// late, as a part that is simplified within each side is no longer shared.
void share_guarded_choices(ir::Block& block);

/// Spells out what no back end has: combining stores, maths functions and half-precision
/// arithmetic.
void expand_operations(ir::Block& block, const ir::Target& target);

}  // namespace texc::lowering
