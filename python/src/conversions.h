#pragma once

// Python's values as texc's. What does not convert is an `Error` that says what would.

#include <string>
#include <vector>

#include "bindings.h"
#include "texc/error.h"
#include "texc/expr.h"
#include "texc/view.h"

namespace texc::python {

std::string type_name_of(nb::handle value);

/// An `Expr` as it is; a number, NumPy's too, as a literal; a scalar tensor as its element.
Expr to_expr(nb::handle value);
/// The same, but None is no expression.
Expr to_optional_expr(nb::handle value);
/// The items of a sequence, or one value alone.
std::vector<Expr> to_exprs(nb::handle values);

/// A name such as "float32", or a type of NumPy or PyTorch.
DType to_dtype(nb::handle value);
/// None, or a dict whose keys are names or `var`s.
Sizes to_sizes(nb::handle sizes);

/// While one lives, new stages and errors point at the Python line that called into texc.
struct AtCaller {
  AtCaller();
  SourceScope scope;
};

}  // namespace texc::python
