#pragma once

// Solves a nest's splits and fuses: extents flow from its axes down to its loops, and values flow
// back up.

#include <vector>

#include "ir/node.h"
#include "schedule/nest.h"

namespace texc::schedule {

/// Adds to `extents`, which holds those of some axes, the extents of all that derive from them.
void derive_extents(const std::vector<Relation>& relations, ir::ExprMap<Expr>& extents);

/// What a split's loops must satisfy where its factor does not divide the extent.
struct Tail {
  Expr axis;  ///< The one that was split.
  Expr condition;
};

/// Adds to `offsets`, which holds the values of some loops, how far each axis that they derive from
/// is from its start.
std::vector<Tail> derive_offsets(const std::vector<Relation>& relations,
                                 const ir::ExprMap<Expr>& extents, ir::ExprMap<Expr>& offsets);

}  // namespace texc::schedule
