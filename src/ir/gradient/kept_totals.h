#pragma once

// `maximum(x, 0)` has three slopes, of which its result tells only one. So its gradient reads x. If
// x holds a contraction, that gets a stage of its own, and a program that has both stages computes
// them as one:
//
//     Y[i] = maximum(sum(A[i, k], axis=k), 0)        (Y, dY_kept)[i] = (
//     dY_kept[i] = sum(A[i, k], axis=k)        =>        maximum(sum(A[i, k], axis=k), 0),
//                                                        sum(A[i, k], axis=k))

#include <optional>

#include "ir/graph.h"

namespace texc::ir {

/// The stage for the reduction in `result` that is compared with a constant, if there is one. Its
/// value is that very node, over the same axes.
std::optional<Tensor> kept_total(const Tensor& result);

/// `graph` with each such stage made a second result of the one that it comes from.
Graph merge_kept_totals(const Graph& graph);

}  // namespace texc::ir
