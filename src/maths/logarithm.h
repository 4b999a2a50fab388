#pragma once

#include "ir/node.h"

namespace texc::maths {

Expr expand_log(const Expr& x);
Expr expand_log2(const Expr& x);
Expr expand_log10(const Expr& x);
Expr expand_log1p(const Expr& x);

/// A number with more digits than one float holds: `high + low`.
struct Extended {
  Expr high;
  Expr low;
};
/// The logarithm of an `x` without a sign, to about ten more bits than its type has.
Extended extended_log(const Expr& x);

}  // namespace texc::maths
