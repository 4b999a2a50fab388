#pragma once

// What is known of a graph's symbolic sizes before any call.

#include "ir/graph.h"
#include "ir/print_expr.h"
#include "ir/walk.h"
#include "texc/view.h"

namespace texc::ir {

/// The constant for each size that `given` names. Computed sizes and other names are passed over.
Substitution given_sizes(const Graph& graph, const Sizes& given);

/// One stand-in for all the sizes that a call checks to be equal: a constant, or the first of them.
/// Loops over `A[n]` and `B[m]` then have one extent, if `add` requires that `n == m`.
/// Those in `given` keep their values.
Substitution equal_sizes(const Graph& graph, Substitution given);

/// Prints each size by its name in `Graph::size_names`.
ExprPrinter size_printer(const Graph& graph);

}  // namespace texc::ir
