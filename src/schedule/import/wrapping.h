#pragma once

#include <vector>

#include "ir/node.h"
#include "texc/reduce.h"

namespace texc::schedule {

/// Tells index arithmetic from the user's `int64` arithmetic that may wrap, such as a hash of an
/// axis. The simplifier's algebra holds only for the first.
///
/// Calls hold sizes and their products to base/size_limits.h. An axis of unknown extent, and its
/// product with a size, is taken to count things in memory and so to stay below 2^40.
class WrapAnalysis {
 public:
  void add_axis(const Axis& axis);
  /// `e`, or if its own operation may wrap, `e` hidden from algebra. Its operands have been through
  /// here already.
  Expr protect(const Expr& e);

 private:
  struct Magnitude {
    double bound;
    bool is_size;  ///< It depends on symbolic sizes, and on no axis.
  };
  Magnitude magnitude(const Expr& e);

  ir::ExprMap<Magnitude> known_;
};

}  // namespace texc::schedule
