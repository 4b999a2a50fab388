#pragma once

// Means, for every operator that takes one. That of integers is exact: their sum may not fit any
// type, so each is cut into limbs whose sums do, and those go through a long division.

#include <cstdint>
#include <vector>

#include "texc/reduce.h"

namespace texc::ops {

class Mean {
 public:
  enum class Rounding : std::uint8_t { Down, TowardsZero };

  /// For at most `most` elements of `dtype`. `rounding` concerns only integers.
  Mean(DType dtype, const Expr& most, Rounding rounding = Rounding::Down);

  /// What to sum for the element `x`: a float once, and an integer's limbs from the highest.
  std::vector<Expr> terms(const Expr& x) const;
  /// The mean of `count` elements, from the sum of each term.
  Expr from_totals(const std::vector<Expr>& totals, const Expr& count) const;
  /// The mean of `x` over `axes`, which have `count` points.
  Expr over(const Expr& x, const Axes& axes, const Expr& count) const;

 private:
  DType dtype_;
  Rounding rounding_;
  int limb_bits_;
};

}  // namespace texc::ops
