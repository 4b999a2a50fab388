#pragma once

// Conversions of `float16` and `bfloat16`, through which all their arithmetic goes.

#include "ir/node.h"
#include "ir/target.h"

namespace texc::maths {

/// The `float32` that equals the half-precision `x`.
Expr widen(const Expr& x, const ir::Target& target);

/// `x`, of any real type, rounded once to the half-precision type `dtype`, with ties to even.
Expr narrow(const Expr& x, DType dtype, const ir::Target& target);

}  // namespace texc::maths
