#pragma once

// Constructors for the vector operations of flat IR.

#include <vector>

#include "ir/node.h"

namespace texc::ir {

/// Every vector instruction set interleaves cheaply within 16 bytes, so this many neighbouring
/// strided loads can be transposed in registers.
inline int transposition_side(DType dtype) { return 16 / static_cast<int>(size_of(dtype)); }

/// A scalar in each lane; a vector stays as it is.
Expr make_broadcast(const Expr& e, int lanes);
Expr make_ramp(const Expr& base, const Expr& stride, int lanes);
/// The lanes `picks` of the vectors laid end to end. One pick gives a scalar.
Expr make_shuffle(std::vector<Expr> vectors, std::vector<int> picks);
/// `count` lanes from `first` on, `step` apart.
std::vector<int> lane_range(int first, int count, int step = 1);
/// A power of two of equal vectors, end to end.
Expr concatenate(std::vector<Expr> vectors);

/// `count`, if the mask is `lane < count`; or undefined.
Expr leading_lanes(const Expr& mask);
/// The offset that each lane of an evenly spaced load may read without a mask, if there are such.
/// Where only the first few lanes run, the others repeat the last of those.
std::vector<Expr> lane_offsets(const Expr& load);

}  // namespace texc::ir
