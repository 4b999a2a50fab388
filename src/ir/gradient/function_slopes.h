#pragma once

// The derivatives of division and of the maths functions. Each is arranged so that no step
// overflows or underflows unless the slope itself does.

#include <cstddef>

#include "ir/gradient/chain_rule.h"
#include "ir/math_function.h"

namespace texc::ir {

/// The operands and the result of an operation. `y` is `x` if there is only one.
struct Evaluated {
  Expr x;
  Expr y;
  Expr result;
};

/// What `division` passes on to operand `i`.
Expr through_division(const Expr& division, std::size_t i, const Adjoint& adjoint,
                      const Evaluated& at);

/// What a function that is not piecewise constant passes on to operand `i`.
Expr through_function(MathFunction function, std::size_t i, const Adjoint& adjoint,
                      const Evaluated& at);

}  // namespace texc::ir
