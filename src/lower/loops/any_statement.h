#pragma once

#include "ir/statement.h"

namespace texc::lowering {

/// Whether `is_wanted` holds for a statement of the block, at any depth.
template <typename Predicate>
bool any_statement(const ir::Block& block, const Predicate& is_wanted) {
  bool found = false;
  ir::for_each_statement(
      block, [&](const ir::Statement& statement) { found = found || is_wanted(statement); });
  return found;
}

/// Whether the block has a statement of this kind, at any depth.
template <typename Kind>
bool contains(const ir::Block& block) {
  return any_statement(block, [](const ir::Statement& s) { return s.as<Kind>() != nullptr; });
}

}  // namespace texc::lowering
