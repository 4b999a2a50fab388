#pragma once

// The range of an index as variables run through theirs.

#include <vector>

#include "ir/node.h"
#include "ir/simplify.h"
#include "texc/reduce.h"

namespace texc::ir {

/// `lowest <= x <= highest`. An end that is not defined is unknown.
struct Interval {
  Expr lowest;
  Expr highest;

  bool bounded() const { return lowest.defined() && highest.defined(); }
};

/// Bounds on `e` over all values of `axes`, which are listed outermost first, so that the range of
/// one may use those before it. The bounds read no memory. They are exact if `e` is linear.
Interval interval_of(const Expr& e, const std::vector<Axis>& axes, Simplifier& simplifier);

/// A condition without `axes`, under which an integer comparison holds for all their values. It is
/// not defined if none is found.
Expr holds_throughout(const Expr& comparison, const std::vector<Axis>& axes,
                      Simplifier& simplifier);

/// The number of steps of an axis: 0 if it is reversed.
Expr steps_of(const Axis& axis);

/// An interval that holds both.
Interval hull(const Interval& a, const Interval& b, Simplifier& simplifier);

}  // namespace texc::ir
