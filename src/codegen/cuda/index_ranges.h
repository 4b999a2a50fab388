#pragma once

#include <limits>

#include "ir/node.h"

namespace texc::codegen::cuda {

/// Finds the indices that fit in 32 bits, which a GPU adds and multiplies several times as fast.
/// It goes by the ranges of loops alone, so the answer holds under any guard.
class IndexRanges {
 public:
  /// Notes that `variable` runs from `begin` up to `end`.
  void add_loop(const Expr& variable, const Expr& begin, const Expr& end);
  void add_name(const Expr& variable, const Expr& value);

  /// Whether the `int64` expression is so small that a sum of two such is still an `int`.
  bool is_small(const Expr& e);

 private:
  struct Range {
    double lowest = -std::numeric_limits<double>::max();
    double highest = std::numeric_limits<double>::max();
  };
  Range range_of(const Expr& e);
  Range derive(const Expr& e);
  void set(const Expr& variable, Range range);

  ir::ExprMap<Range> variables_;
  ir::ExprMap<Range> derived_;
};

}  // namespace texc::codegen::cuda
