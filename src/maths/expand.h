#pragma once

// Maths functions and half-precision arithmetic as plain vector instructions.
//
// A call of the C library works on one lane and spills every vector register, so functions become
// polynomials in line. This runs last, just before code generation: the results depend on the exact
// order of their roundings, which no later step may regroup or fuse.

#include "ir/node.h"
#include "ir/target.h"

namespace texc::maths {

/// A rule for `ir::Rewriter`: `e` itself, or its value in operations that the back end has.
///
/// What remains of `float16` and `bfloat16` only moves bits, or is a `Cast` between `float16` and
/// `float32` on a target that converts them. What remains of `Op::Math` is rounding, a square root,
/// or a call of the C library.
Expr expand(const Expr& e, const ir::Target& target);

}  // namespace texc::maths
