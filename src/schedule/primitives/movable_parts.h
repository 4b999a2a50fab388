#pragma once

// The subexpressions that `hoist` and `precompute` move to a nest of their own.

#include <functional>
#include <vector>

#include "ir/walk.h"

namespace texc::schedule {

/// The largest parts of `expressions` that do some arithmetic, could be computed elsewhere, and
/// satisfy `suits`.
std::vector<Expr> largest_parts(const std::vector<Expr>& expressions,
                                const std::function<bool(const Expr&)>& suits);

/// Puts each of `loads` in place of its part, the outermost first.
class PartReplacer {
 public:
  PartReplacer(const std::vector<Expr>& parts, const std::vector<Expr>& loads);
  Expr operator()(const Expr& e);

 private:
  ir::Substitution done_;
};

}  // namespace texc::schedule
