#pragma once

// The language's functions on Python's operands: expressions, numbers and whole tensors.

#include <functional>
#include <vector>

#include "bindings.h"
#include "texc/expr.h"

namespace texc::python {

struct Operation {
  const char* name;  ///< Also that of the stage that it makes of tensors.
  std::function<Expr(const std::vector<Expr>&)> function;
  /// The operands from here on meet in one type. Those before it are conditions.
  std::size_t first_value = 0;
};

/// Whether it is an expression with an axis that it does not reduce over, and so no scalar.
bool is_open_expr(nb::handle operand);

/// A tensor if any operand is one, and otherwise an expression.
nb::object evaluate(const Operation& operation, const std::vector<nb::handle>& operands);

/// Lets a `jit` function that is being traced start again, with the value that `e` needs.
void demand_value(const Expr& e);

}  // namespace texc::python
