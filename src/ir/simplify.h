#pragma once

#include "ir/node.h"

namespace texc::ir {

/// An equal expression with its integer and bool arithmetic in normal form. Floats are left alone.
Expr simplify(const Expr& e);

/// Whether two integer expressions are equal for all sizes. False means that no proof was found.
bool provably_equal(const Expr& a, const Expr& b);

}  // namespace texc::ir
