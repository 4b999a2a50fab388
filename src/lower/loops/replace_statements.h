#pragma once

// The two walks that most passes over statements are made of.

#include <functional>
#include <optional>

#include "ir/statement.h"

namespace texc::lowering {

/// Calls `replacement` on each loop, inner ones first. If it returns statements, those take the
/// loop's place.
void replace_loops(ir::Block& block,
                   const std::function<std::optional<ir::Block>(ir::For&)>& replacement);

/// Replaces each run of consecutive stores, at any depth, with `replacement` of it.
void replace_store_runs(ir::Block& block, const std::function<ir::Block(ir::Block)>& replacement);

}  // namespace texc::lowering
