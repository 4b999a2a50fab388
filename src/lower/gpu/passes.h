#pragma once

// What lowering adds for a GPU, in the order in which it runs. Each has a file of the same name.
//
// A nest that is not attached becomes a launch, and all the nests inside it run in that launch. One
// kept in registers is private to each thread, and covers what that thread reads. A shared one
// covers what the whole block reads, and its own bound loops share that work out afresh. The
// statement that computes it is a *fill*.

#include "ir/statement.h"
#include "ir/target.h"
#include "lower/nests/infer_regions.h"
#include "schedule/plan.h"

namespace texc::lowering {

// On the plan.

/// Replaces each sort that is computed whole, and has no loop bound to threads, with a call of the
/// device's merge sort. Any other sorts a row in each thread.
void sort_on_device(schedule::Plan& plan);

/// Gives a reduction that blocks share partial results, and a second launch that combines them.
void factor_block_reductions(schedule::Plan& plan);

/// A warp computes its whole tile, so a condition that is the same for all terms of a sum moves to
/// the result.
void mask_results(schedule::Plan& plan);

/// Shared copies hold zeros past their tensor's edge. Drops the guards which that makes needless,
/// so that a contraction's inner loop has none.
void drop_padded_guards(const schedule::Plan& plan, LoopNests& loops);

/// Sets a recurrence's warp tiles before its loop, which then runs only the steps that have work.
void start_states_ahead(const schedule::Plan& plan, LoopNests& loops);

// On loop nests.

/// Moves each condition that differs among threads inside the statements that all threads must
/// reach. It runs before the first simplification, which would rely on those conditions.
void hoist_barriers(ir::Block& block);

/// Leaves loops and registers of each thread's own in place of a warp's (warp_lanes.h). It too runs
/// before that simplification, which could hide from which loop an index into a tile comes.
void lower_warp_tiles(ir::Block& block, const ir::Gpu& gpu);

/// Splits each double-buffered fill: its loads go before a step's work, and its stores after it.
void double_buffer_fills(ir::Block& block);

/// Starts each pipelined fill several steps before the work that needs it.
void pipeline_fills(ir::Block& block);

/// Puts a barrier between a fill and its readers, and between those and the next fill.
void insert_barriers(ir::Block& block);

/// Refuses a launch that needs more memory than the device has for a block or a thread.
void check_memory_limits(const ir::Block& block, const ir::Gpu& gpu);

// From loop nests to flat code for CUDA C.

/// Has the plain copies of a pipeline go straight to shared memory, where the GPU can do that.
void copy_asynchronously(ir::Block& block, const ir::Gpu& gpu);

/// Makes each vector loop an unrolled one. Its contiguous accesses go through registers, which are
/// loaded or stored up to 16 bytes at once where the address is aligned for that.
void stage_vectors(ir::Block& block);

}  // namespace texc::lowering
