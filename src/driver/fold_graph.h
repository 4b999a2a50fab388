#pragma once

#include "ir/graph.h"
#include "texc/view.h"

namespace texc::driver {

/// For a device other than the CPU: the same program, in which work on constants alone has been
/// done here and now, and its results are constants. What a reader gets more cheaply from the
/// indices or by broadcasting stays as it is.
///
/// The work is a kernel for the CPU, which `cache` lets come from the cache on disk. The replaced
/// stages take their requirements with them, so the signature must come from `graph`.
ir::Graph fold_constants(const ir::Graph& graph, const Sizes& sizes, bool cache = false);

}  // namespace texc::driver
