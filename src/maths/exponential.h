#pragma once

// exp, and the functions that are built on it.

#include "ir/node.h"

namespace texc::maths {

Expr expand_exp(const Expr& x);
/// `exp(x)` in fewer instructions, for an `x` that is NaN or not above zero.
Expr exp_of_nonpositive(const Expr& x);
/// `exp(x)` in fewer instructions, and with a product last, but wrong where that is under 2^-120.
Expr exp_unless_tiny(const Expr& x);
/// `exp(high + low)`, where `low` is a correction far smaller than `high`.
Expr exp_of_sum(const Expr& high, const Expr& low);
Expr expand_exp2(const Expr& x);
Expr expand_expm1(const Expr& x);

Expr expand_sinh(const Expr& x);
Expr expand_cosh(const Expr& x);
Expr expand_tanh(const Expr& x);
Expr expand_erf(const Expr& x);

}  // namespace texc::maths
