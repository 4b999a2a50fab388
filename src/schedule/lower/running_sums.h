#pragma once

#include <optional>
#include <vector>

#include "schedule/nest.h"

namespace texc::schedule {

/// A scan whose results are all sums of `float32`. Adding each term to the rounded result before it
/// would drift, so the running totals are kept apart, in `float64`.
struct RunningSums {
  Expr has_earlier;          ///< False at the first step.
  std::vector<Expr> starts;  ///< In `float64`, as are the terms.
  std::vector<Expr> terms;
};

std::optional<RunningSums> running_sums_of(const Nest& nest);

}  // namespace texc::schedule
