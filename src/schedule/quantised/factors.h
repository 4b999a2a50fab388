#pragma once

// The terms of a sum as products of narrow integers and of floats. A quantised value is
// `(level - zero) * scale`, and is found as such through the stages that unpack, dequantise,
// reshape or pad it.

#include <optional>
#include <vector>

#include "schedule/quantised/value_range.h"

namespace texc::schedule {

struct Factors {
  std::vector<Expr> integers;  ///< As `int32`; none takes more than 17 bits.
  std::vector<Expr> floats;    ///< In the type of the sum.
};

/// Those of a plain sum, which may still be rewritten. Any other nest has none, and nor has a sum
/// of integers that are not all narrow.
Factors factors_of(const Plan& plan, const Nest& nest);

/// For how many steps of `axis` at a time `e` stays the same: 0 for all of them.
std::int64_t period_along(const Expr& e, const Expr& axis);

/// Whether `e` depends on the program's constants alone, but for its axes.
bool reads_only_constants(const Plan& plan, const Expr& e);

/// An integer factor as `level - zero`.
struct Levels {
  Expr level;
  Expr zero;
  ValueRange range;  ///< Of the level.
};

/// The factor as a level that fits `room`, less a zero point, which is 0 if that will do.
std::optional<Levels> levels_within(const Plan& plan, const Expr& factor, const ValueRange& room,
                                    const std::function<bool(const Expr&)>& may_be_zero_point);

/// The product, in order; 1 of this type if there are none.
Expr multiplied(const std::vector<Expr>& factors, DType dtype);

}  // namespace texc::schedule
