#pragma once

// The range of `float32` and `float64`, for the slopes that must stay within it.

#include <limits>

#include "texc/maths.h"

namespace texc::ir {

/// The least positive number that has all its digits. Its reciprocal has them too.
inline double least_normal(DType dtype) {
  return dtype == Float64 ? std::numeric_limits<double>::min() : std::numeric_limits<float>::min();
}

/// Whether `x` is a number that has neither overflowed nor underflowed.
inline Expr is_normal(const Expr& x) { return abs(x) >= least_normal(x.dtype()) && isfinite(x); }

}  // namespace texc::ir
