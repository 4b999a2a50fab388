#pragma once

// For primitives that move part of a nest's work to a nest of its own.

#include <string>
#include <vector>

#include "ir/walk.h"
#include "schedule/primitives/arguments.h"

namespace texc::schedule {

/// Why the nest's definition can no longer be rewritten, or nothing if it can.
std::string obstacle_to_rewriting(const Nest& nest);
/// The same for a rewrite that shares work among the nest's elements, which may be of different
/// steps if it is part of a recurrence.
std::string obstacle_to_sharing_work(const Nest& nest);

/// Whether `reader` needs `producer`, directly or through others.
bool depends_on(const Plan& plan, NestId reader, NestId producer);
/// Whether any of `expressions` does.
bool needs_results_of(const Plan& plan, const std::vector<Expr>& expressions, NestId producer);

/// The nest's axes, and then its reduce axes, that any of `expressions` uses.
std::vector<Axis> axes_used(const Nest& nest, const std::vector<Expr>& expressions);

/// Adds a map that holds `value` at each point of `axes`, for `reader`. Returns its element at
/// those axes. A read that is out of range gives zero.
Expr tabulate(Plan& plan, NestId reader, const std::string& name, const std::vector<Axis>& axes,
              const Expr& value);
/// The same for several values, in one nest.
std::vector<Expr> tabulate(Plan& plan, NestId reader, const std::string& name,
                           const std::vector<Axis>& axes, const std::vector<Expr>& values);

/// Gives `nest` scratch results for its values and plain loops, and adds it for `reader`.
NestId add_producer(Plan& plan, NestId reader, const std::string& name, Nest nest);
/// The same, but returns a load of its first result at the axes that `nest` was given with.
Expr add_and_load(Plan& plan, NestId reader, const std::string& name, Nest nest);

/// A load of each of the nest's results at `index`.
std::vector<Expr> loads_at(const Nest& nest, const std::vector<Expr>& index,
                           ir::Mark mark = ir::Mark::Unmarked);

/// Turns a reduction into a map: its epilogue, with `values` in place of the accumulators.
void replace_reduction(Plan& plan, NestId id, const std::vector<Expr>& values);

/// Gives a reduction whose condition always holds another operand and epilogue, and removes the
/// maps that only it had read.
void set_operand(Plan& plan, NestId id, const Expr& operand, const std::vector<Expr>& values);

/// Removes the maps behind the loads in `read` that nothing needs any more, and then likewise those
/// that they had read.
void remove_unread_maps(Plan& plan, std::vector<Expr> read);

/// Removes a nest that nothing needs any more, and then likewise the maps that it had read.
void remove_if_unread(Plan& plan, NestId id);

/// Makes the nest a sum of this type, whose operand is yet to be set. Returns its accumulator.
Expr restart_as_sum(Nest& nest, DType dtype);

/// A variable that has the name of `wanted`, made unique within `nest`, and runs to `extent`.
Axis new_axis(const Nest& nest, const std::string& wanted, const Expr& extent);

}  // namespace texc::schedule
