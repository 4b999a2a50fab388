#pragma once

// Tensors whose elements index another, as gathers and scatters read them.

#include "ops/shapes.h"

namespace texc::ops {

/// The attribute that lets an index count from the end.
inline Operator::Parameter from_end() { return {"from_end", Kind::Flag, false}; }
/// What `index`, an element of a tensor, points at along `extent`, as `from_end` has it.
Expr position_for(const Call& call, const Expr& index, const Expr& extent);
/// The last extent of `indices`, which may not pass the dimensions of `x` from `first` on.
int coordinate_count(const Tensor& x, int first, const Tensor& indices);
/// The places in `x` that the last dimension of `indices` holds at `at`, from dimension `first` on.
Indices coordinates(const Call& call, const Tensor& x, int first, const Tensor& indices,
                    const Indices& at);

}  // namespace texc::ops
