#pragma once

// The slopes of a user's reducer, found by differentiating the fold itself.
//
// Combining each operand with the totals before and after it would be simpler, and wrong: those
// totals count an identity that need not be neutral, and each operand would see the ties in another
// grouping, so that their shares do not add up to one.

#include <string>
#include <vector>

#include "ir/gradient/domain.h"

namespace texc::ir {

/// The slope of one result of `reduction` in one of its sources, at each point of its axes, which
/// end `domain`. That takes two scans if it reduces single values and the domain has a shape, and
/// else a reduction at each point. Nothing is read where `guard` fails.
Expr slope_of_reduction(const Reduction& reduction, std::size_t result, std::size_t source,
                        const Domain& domain, const Expr& guard, const std::string& name);

/// The slope of a scatter of single values in the update at each point of its axes.
Expr slope_in_update(const Stage& scatter);
/// Likewise in the initial value of `element`.
Expr slope_in_initial(const Stage& scatter, const std::vector<Expr>& element);

}  // namespace texc::ir
