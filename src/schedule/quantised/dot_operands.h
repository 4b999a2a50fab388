#pragma once

#include <array>
#include <optional>

#include "ir/dot_products.h"
#include "schedule/quantised/factors.h"

namespace texc::schedule {

/// How two integer factors become the operands of a dot-product instruction, with no product or sum
/// of a few that could saturate.
struct DotOperands {
  struct Side {
    Expr factor;
    Levels levels;
    DType part;  ///< As the instruction takes it.
    int bits;    ///< As it is stored. Constants may be narrower, and are unpacked in registers.
    bool is_constant;
  };
  const ir::DotInstruction* instruction;
  std::array<Side, 2> sides;  ///< Left and right.
  int run;                    ///< As in `ir::Dot`.

  /// How many terms one step takes: a word of nibbles serves the instruction twice.
  int terms() const;
  /// The instructions for one term of a sum of this length, in each lane.
  double multiplications(double length) const;
};

/// Nothing if the factors are too wide. A zero point must be the same in all terms of the sum.
std::optional<DotOperands> dot_operands(const Plan& plan, const std::vector<Expr>& factors,
                                        const ir::DotInstruction& instruction,
                                        const std::function<bool(const Expr&)>& may_be_zero_point);

/// `p` and `q`, if the factors are both `p - q` and each of those lacks an axis of the other. Such
/// a squared distance is two sums of squares and one of products.
std::optional<std::vector<Expr>> ends_of_distance(const Plan& plan, const Nest& nest,
                                                  const std::vector<Expr>& factors);

/// Whether `int32` holds any sum of so many products of these integers.
bool sum_fits_int32(const Plan& plan, const std::vector<Expr>& factors, double terms);

/// How many terms the nest sums: infinitely many, unless that is known.
double terms_of(const Nest& nest);

}  // namespace texc::schedule
