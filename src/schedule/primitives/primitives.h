#pragma once

// The primitives that the automatic schedule and lowering call, and what they ask beforehand. One
// that cannot do as it is told throws an `Error` that says why, and what would do.

#include <string>

#include "ir/walk.h"
#include "schedule/primitives/arguments.h"
#include "schedule/steps.h"

namespace texc::schedule {

// loops.cpp
struct SplitLoops {
  LoopId outer;
  LoopId inner;
};
SplitLoops split(Plan& plan, const LoopId& loop, std::int64_t factor, const NewName& outer,
                 const NewName& inner);
SplitLoops partition(Plan& plan, const LoopId& loop, std::int64_t parts, const NewName& outer,
                     const NewName& inner);
LoopId fuse(Plan& plan, const LoopId& outer, const LoopId& inner, const NewName& fused);
void reorder(Plan& plan, const Loops& loops);
void unroll(Plan& plan, const LoopId& loop);
void vectorize(Plan& plan, const LoopId& at);
void parallel(Plan& plan, const LoopId& at);
void parallel_above(Plan& plan, const LoopId& at, std::int64_t points);
void prefetch(Plan& plan, const ir::BufferPtr& buffer, const LoopId& at, std::int64_t distance);
/// Whether a load's place is known ahead, as none of its indices comes from data.
bool is_predictable(const Expr& load);
/// A loop that `verb` may replace or change: nothing has been said about it yet.
Loop& plain_loop(Plan& plan, const LoopId& at, std::string_view verb);
/// Whether it is one of the nest's own axes, and not a split's or a fuse's.
bool is_defining_axis(const Nest& nest, const Expr& axis);
void set_kind(Loop& loop, ir::LoopKind kind);

// threads.cpp
void bind_loop(Plan& plan, const LoopId& at, ir::LoopKind kind);
void set_scope(Plan& plan, NestId id, ir::Buffer::Kind memory);
void double_buffer(Plan& plan, NestId id);
void pipeline(Plan& plan, NestId id, std::int64_t stages);
void swizzle(Plan& plan, NestId id);
/// Why threads cannot update a scatter's results at once, or nothing if they can.
std::string obstacle_to_atomics(const Nest& scatter);
/// Why parts of a scan cannot be combined in any grouping, or nothing if they can.
std::string obstacle_to_sharing_scan(const Nest& scan);
/// Whether the order of its operands cannot change a bit of the result.
bool is_exact_in_any_order(const ir::Combiner& combiner);

// sort.cpp
void sort_updates(Plan& plan, NestId id);
/// Why the nest's updates cannot be sorted, or nothing if they can.
std::string obstacle_to_sorting(const Nest& nest);

// inlining.cpp
void compute_inline(Plan& plan, NestId id);
/// Why the nest cannot be inlined, or nothing if it can.
std::string obstacle_to_inlining(const Plan& plan, NestId id);

// storage.cpp
void compute_at(Plan& plan, NestId id, const LoopId& loop);
NestId cache_read(Plan& plan, const ir::BufferPtr& source, const Reads& reads, const NewName& name);
void read_copy(Plan& plan, NestId copy, NestId reader);
NestId cache_write(Plan& plan, NestId id, const NewName& name);
void set_layout(Plan& plan, const Layout& layout);
void pad_rows(Plan& plan, NestId id, std::int64_t elements);
/// Why the nest's results must stay in row-major order, or nothing if they need not.
std::string obstacle_to_layout(const Plan& plan, NestId id);
/// Refuses a nest whose whole result must exist in row-major order; the message starts with `what`.
void require_private(const Plan& plan, NestId id, const std::string& what);
/// The reader's axis that steps through dimension `d` of a load several elements at a time, if that
/// is all that the index does.
std::optional<Axis> sampling_axis(const Nest& reader, const Expr& load, std::size_t d);
/// The name for a new stage: the one that is `given`, which must be free, or else `fallback`.
std::string new_stage_name(const Plan& plan, const NewName& given, const std::string& fallback);

// compute_with.cpp
void compute_with(Plan& plan, NestId id, const LoopId& loop);
/// Why a nest cannot join a recurrence at any loop, or nothing if it can.
std::string obstacle_to_joining(const Plan& plan, NestId id, NestId recurrence);
/// The axes of such a nest along which it reads only what the recurrence has reached.
AxisMap axes_that_follow(const Plan& plan, NestId id, NestId recurrence);
/// Gives a nest that a recurrence keeps a result of its own. Returns the nest that copies that to
/// the one that it had.
NestId copy_out_of_recurrence(Plan& plan, NestId id, const NewName& name);

// rfactor.cpp
/// Returns the nest of partial results, which has taken over the loops.
NestId rfactor(Plan& plan, const LoopId& at, const NewName& name);

// merge_reductions.cpp
void merge_reductions(Plan& plan, NestId first, NestId second);
/// Why two nests cannot be merged, or nothing if they can.
std::string obstacle_to_merging(const Plan& plan, NestId first, NestId second);
/// Whether just the epilogue of `first` reads `second`, and at its own place, as where a weighted
/// sum is divided by the sum of its weights.
bool is_only_in_epilogue(const Plan& plan, NestId first, NestId second);
/// Whether two reductions have the same ranges and conditions.
bool have_same_loops(const Nest& first, const Nest& second);
/// The axes of the second of two such nests, in terms of the first's.
ir::Substitution matching_axes(const Nest& first, const Nest& second);

// Each of these has a file of its name, which opens with an example. An obstacle says why the
// primitive does not apply, or is empty.

NestId polyphase(Plan& plan, NestId id, const NewName& name);
std::string obstacle_to_polyphase(const Nest& nest);

NestId mirror(Plan& plan, const LoopId& row, const LoopId& column, const NewName& name);
std::string obstacle_to_mirroring(const Nest& nest, const Expr& row, const Expr& column);

NestId stack(Plan& plan, NestId id, NestId sibling, const NewName& name);
std::string obstacle_to_stacking(const Plan& plan, NestId id, NestId sibling);

void split_scan(Plan& plan, NestId id, std::int64_t steps);
std::string obstacle_to_splitting_scan(const Nest& nest);

void merge_scatters(Plan& plan, NestId id);
/// The scatters that would merge into this one, the latest first.
std::vector<NestId> scatters_before(const Plan& plan, NestId id);

/// Returns the nest of the parts.
NestId one_pass(Plan& plan, NestId id, std::int64_t steps);
/// If the nest sums exponentials that are shifted by their maximum, the nest that finds that.
std::optional<NestId> peak_of(const Plan& plan, NestId id);

struct SoftmaxSteps {
  NestId recurrence;
  NestId scores;  ///< The map that takes a step's part of them.
};
SoftmaxSteps online_softmax(Plan& plan, NestId id, std::int64_t steps, OptionalCount runs);
/// If the nest is a maximum, the sums that `online_softmax` would compute together with it.
std::vector<NestId> sums_under_peak(const Plan& plan, NestId id);

/// Returns the twin.
NestId recompute(Plan& plan, NestId id, NestId reader, const NewName& name);

void align(Plan& plan, const LoopId& loop, const ir::BufferPtr& buffer);
/// Why the loop cannot be aligned with the buffer, or nothing if it can.
std::string obstacle_to_aligning(const Plan& plan, const LoopId& loop, const ir::BufferPtr& buffer);

/// Returns the nest of the rows.
NestId separate(Plan& plan, const LoopId& loop, const NewName& name);
std::string obstacle_to_separating(const Nest& nest, const Expr& axis);

void expand(Plan& plan, NestId id);
std::string obstacle_to_expanding(const Nest& nest);

/// Returns the nest that holds the parts.
NestId precompute(Plan& plan, const LoopId& loop, const NewName& name);
/// The largest parts of a scatter's places and values that do arithmetic, and use no axis but this.
std::vector<Expr> precomputable_parts(const Nest& nest, const Expr& axis);

/// Returns the nest of the products.
NestId integer_winograd(Plan& plan, const LoopId& loop, std::int64_t results);
std::string obstacle_to_integer_winograd(const Plan& plan, const LoopId& loop,
                                         std::int64_t results);

/// Without an instruction, it is for a GPU's tensor cores.
void tensorize(Plan& plan, const LoopId& loop, Instruction instruction);

void hoist_scales(Plan& plan, NestId id);
/// Whether the nest sums products of two halves and of scales that are the same in all terms.
bool is_scaled_half_product(const Nest& nest);
void repack(Plan& plan, const LoopId& loop);

/// Returns the nests that hold the parts.
std::vector<NestId> hoist(Plan& plan, const LoopId& loop);
/// The largest parts of the nest's operands that do some arithmetic, and do not depend on `axis`.
std::vector<Expr> hoistable_parts(const Nest& nest, const Expr& axis);

}  // namespace texc::schedule
