#pragma once

// The axes around an expression, outermost first.

#include <string>
#include <vector>

#include "ir/stage.h"
#include "ir/walk.h"

namespace texc::ir {

using Domain = std::vector<Axis>;

inline std::vector<Expr> variables_of(const Domain& domain) {
  return {domain.begin(), domain.end()};
}

/// Whether `e` uses only sizes and constants.
bool is_fixed(const Expr& e);
inline bool is_rectangular(const Axis& axis) { return is_fixed(axis.lo()) && is_fixed(axis.hi()); }

/// Appends new axes like `axes` to `domain`, and returns what renames the old ones.
Substituter append_copies(Domain& domain, const Domain& axes);
/// `stage` with axes of its own for each reduction, so that substitution captures none.
Stage with_distinct_axes(const Stage& stage);

/// Axes from 0 that stand for those of `domain` which `e` uses, if the domain is rectangular.
struct Table {
  Domain axes;
  Substitution into_axes;   ///< The old variables in terms of `axes`.
  std::vector<Expr> index;  ///< `axes` in terms of the old variables.
};
std::optional<Table> table_for(const Expr& e, const Domain& domain);

/// A read of a new stage that holds `e` wherever `guard` does. It is `e` itself if that is as
/// cheap, or if the domain has no shape.
Expr stored(const Expr& e, const Domain& domain, const Expr& guard, const std::string& name);

}  // namespace texc::ir
