#pragma once

#include "ir/graph.h"

namespace texc::ir {

/// The same program without complex types. It runs first, so that no later pass knows them.
///
/// A complex tensor whose memory others see becomes a real one with a last dimension of 2, or, at
/// `max_rank`, with its last dimension doubled. Any other becomes two real results of its stage.
Graph expand_complex(const Graph& graph);

}  // namespace texc::ir
