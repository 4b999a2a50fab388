#pragma once

#include "ir/graph.h"
#include "schedule/plan.h"
#include "texc/view.h"

namespace texc::schedule {

/// The plain loop nests of a graph without complex types, with `sizes` compiled in.
Plan import_graph(const ir::Graph& graph, const Sizes& sizes);

}  // namespace texc::schedule
