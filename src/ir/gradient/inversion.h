#pragma once

// Solves `index(domain) = target` for as many axes of the domain as it decides.

#include <optional>
#include <vector>

#include "ir/gradient/contribution.h"

namespace texc::ir {

/// An axis from 0 whose value is `numerator / divisor`, where that is a whole number in its range.
struct Solution {
  Axis axis;
  Expr numerator;
  std::int64_t divisor = 1;

  Expr value() const;
  /// What must hold for the value to be one that the axis takes.
  std::vector<Expr> conditions() const;
};

struct Inversion {
  /// The contribution over new axes: those of `solutions`, and those that are `free`.
  Adjoint adjoint;
  std::vector<Solution> solutions;  ///< In terms of the target and the free axes.
  Domain free;
  std::vector<Expr> equalities;  ///< What the target must meet besides, as in `A[i, i]`.
};

/// Nothing if the index reads data or is not linear, or if a sum over the free axes might take much
/// longer than the original loops.
std::optional<Inversion> invert(const Contribution& contribution, const Domain& target);

}  // namespace texc::ir
