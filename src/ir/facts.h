#pragma once

#include <optional>
#include <vector>

#include "ir/linear.h"

namespace texc::ir {

/// Inequalities over indices that hold at some place in a program, and what follows from them.
///
/// A proof replaces the innermost atom of its goal with one of that atom's bounds, again and again,
/// until a constant is left. It is not complete, and it gives up after a fixed number of steps.
class Facts {
 public:
  /// Notes what it can of `condition`.
  void assume(const Expr& condition);
  /// Notes that `lo <= variable < hi`.
  void assume_range(const Expr& variable, const Expr& lo, const Expr& hi);

  /// `forget(count())` later undoes all that was assumed in between.
  std::size_t count() const { return nonnegative_.size(); }
  void forget(std::size_t count) { nonnegative_.resize(count); }

  bool proves_nonnegative(const Linear& goal) const;
  /// The one value that the facts leave `variable`, if they say so directly.
  std::optional<std::int64_t> value_of(const Expr& variable) const;

 private:
  void assume_nonnegative(Linear fact);
  bool prove(Linear goal, int& steps) const;
  bool prove_by_cases(const Linear& goal, int& steps) const;
  std::vector<Linear> bounds(const Expr& atom, bool lower, int& steps) const;

  std::vector<Linear> nonnegative_;
};

}  // namespace texc::ir
