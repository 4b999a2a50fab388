#pragma once

// Import turns the tensor graph into a plan of plain loop nests, with at most one reduction each:
//
//     Y[i, j] = X[i, j] / sum(X[i, k], axis=k)        ->        Y_sum[i] = sum(X[i, k], axis=k)
//                                                               Y[i, j] = X[i, j] / Y_sum[i]
//
// Each read becomes a load that is proved or checked to be in range (access_checks.h). That comes
// before scheduling, so that no schedule can make an access unsafe.

#include "ir/graph.h"
#include "schedule/plan.h"
#include "texc/view.h"

namespace texc::schedule {

/// What a nest is to the author of the program.
struct Origin {
  std::string tensor;  ///< The name as it was given. A nest's own is a unique identifier.
  bool is_part;        ///< It is only a step towards that tensor, as are those inside an operator.
};

/// The plain loop nests of a graph without complex types, with `sizes` compiled in. If `origins` is
/// given, it receives that of each nest, by `NestId`.
Plan import_graph(const ir::Graph& graph, const Sizes& sizes,
                  std::vector<Origin>* origins = nullptr);

}  // namespace texc::schedule
