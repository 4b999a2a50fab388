#pragma once

// The language's type rules: what literals become, and what two operands have in common.

#include <string_view>
#include <utility>

#include "ir/node.h"

namespace texc::ir {

/// `e` with a definite type: a lone literal becomes `int64` or `float32`.
Expr settled(const Expr& e);

/// Both operands of `operation` in their common type.
std::pair<Expr, Expr> unified(const Expr& a, const Expr& b, std::string_view operation);

/// `e` as `dtype`, where that loses nothing: a literal that fits, or a narrower type. `role` says
/// what the value is for, in an error.
Expr converted(const Expr& e, DType dtype, std::string_view role);

/// An integer as `int64`, and a bool as itself; anything else is an error.
Expr as_index(const Expr& e, std::string_view role);
Expr as_condition(const Expr& e, std::string_view role);

/// The type of a complex number's parts; any other type is its own.
DType part_type(DType dtype);

/// The number that a literal or a constant holds.
double number_in(const Expr& e);

inline bool is_literal(const Expr& e) { return e.defined() && e->op == Op::Literal; }

}  // namespace texc::ir
