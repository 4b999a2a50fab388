#pragma once

// Finds the sums of a softmax: those whose terms are multiples of `exp(x - peak)`, where the peak
// is the maximum of `x` along the same axis.

#include <vector>

#include "schedule/plan.h"

namespace texc::schedule {

struct SoftmaxSum {
  NestId id;
  std::vector<Expr> row;  ///< Its axes that stand for those of the peak.
  Expr weight;            ///< A variable that stands for the exponential.
  /// Each of its terms is this over the `totals`, which are sums of the weights, and so at least 1.
  Expr term;
  std::vector<Expr> totals;
  bool has_factor = false;     ///< A term is more than the weight.
  bool rounds_weight = false;  ///< To a half type.
};

/// None unless the nest is an unscheduled maximum along one axis.
std::vector<SoftmaxSum> softmax_sums(const Plan& plan, NestId peak);

}  // namespace texc::schedule
