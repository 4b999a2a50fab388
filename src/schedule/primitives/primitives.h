#pragma once

#include <string>

#include "schedule/directive.h"
#include "schedule/plan.h"

namespace texc::schedule {

/// Carries out a primitive, or throws an `Error` that says why it cannot and what would do.
void apply(const Directive& directive, Plan& plan);

/// `plan` after the directives of `schedule` that apply where no specialization does.
Plan apply_schedule(Plan plan, const Schedule& schedule);

// The primitives. `Schedule` has checked the form of their arguments.

// loops.cpp
void split(const Directive& directive, Plan& plan);
void partition(const Directive& directive, Plan& plan);
void tile(const Directive& directive, Plan& plan);
void fuse(const Directive& directive, Plan& plan);
void reorder(const Directive& directive, Plan& plan);
void unroll(const Directive& directive, Plan& plan);
void vectorize(const Directive& directive, Plan& plan);
void parallel(const Directive& directive, Plan& plan);
void prefetch(const Directive& directive, Plan& plan);
/// Whether a load's place is known ahead, as none of its indices comes from data.
bool is_predictable(const Expr& load);

// threads.cpp
void bind(const Directive& directive, Plan& plan);
void scope(const Directive& directive, Plan& plan);
void double_buffer(const Directive& directive, Plan& plan);
void tensorize(const Directive& directive, Plan& plan);
/// Why threads cannot update a scatter's results at once, or nothing if they can.
std::string obstacle_to_atomics(const Nest& scatter);
/// Whether the order of its operands cannot change a bit of the result.
bool is_exact_in_any_order(const ir::Combiner& combiner);

// sort.cpp
void sort(const Directive& directive, Plan& plan);
/// Why the nest's updates cannot be sorted, or nothing if they can.
std::string obstacle_to_sorting(const Nest& nest);

// inlining.cpp
void compute_inline(const Directive& directive, Plan& plan);
/// Why the nest cannot be inlined, or nothing if it can.
std::string obstacle_to_inlining(const Plan& plan, NestId id);

// storage.cpp
void compute_at(const Directive& directive, Plan& plan);
void cache_read(const Directive& directive, Plan& plan);
void cache_write(const Directive& directive, Plan& plan);
void layout(const Directive& directive, Plan& plan);
void pad(const Directive& directive, Plan& plan);
/// Refuses a nest whose whole result must exist in row-major order; the message starts with `what`.
void require_private(const Plan& plan, NestId id, const std::string& what);

/// The reader's axis that steps through dimension `d` of a load several elements at a time, if that
/// is all that the index does.
std::optional<Axis> sampling_axis(const Nest& reader, const Expr& load, std::size_t d);

// reductions.cpp
void rfactor(const Directive& directive, Plan& plan);
void merge(const Directive& directive, Plan& plan);
/// Why two nests cannot be merged, or nothing if they can.
std::string obstacle_to_merging(const Plan& plan, NestId first, NestId second);
/// `rfactor` on the loop at `position`; returns the nest of partial results.
NestId factor_reduction(Plan& plan, NestId id, std::size_t position, const std::string& name);

// winograd.cpp
void winograd(const Directive& directive, Plan& plan);

/// A loop that a directive names as "Stage.axis".
struct LoopRef {
  NestId nest;
  std::size_t position;

  bool operator==(const LoopRef&) const = default;
};
LoopRef find_loop(const Plan& plan, const std::string& name);
std::string loop_name(const Nest& nest, std::size_t position);
/// A loop that `verb` may replace or change: nothing has been said about it yet.
Loop& plain_loop(Plan& plan, const LoopRef& at, std::string_view verb);
/// Whether the name is that of one of the nest's own axes, and not of a split's or a fuse's loop.
bool is_defining_axis(const Nest& nest, const std::string& name);
void set_kind(Loop& loop, ir::LoopKind kind);

/// The name for a stage that `directive` makes: the one after `as`, which must be free, or `usual`.
std::string new_stage_name(const Directive& directive, const Plan& plan, const std::string& usual);

}  // namespace texc::schedule
