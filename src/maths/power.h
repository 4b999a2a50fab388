#pragma once

// pow, with the special cases of the C library.

#include "ir/node.h"

namespace texc::maths {

/// `pow(x, y)` by a few products or a root, if `y` is a constant that allows it; else no
/// expression.
Expr simple_power(const Expr& x, const Expr& y);

Expr expand_pow(const Expr& x, const Expr& y);

}  // namespace texc::maths
