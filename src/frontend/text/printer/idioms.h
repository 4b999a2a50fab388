#pragma once

// Some words of the language stand for several nodes. Printed one by one, those would not be read
// back as the same nodes, so the printer recognises them.

#include <optional>

#include "ir/reduction.h"

namespace texc::text {

/// If `e` is a call of `argmin` or `argmax`, its reduction over (axis, value). The `where` of that
/// is undefined if the call has none.
std::optional<ir::Reduction> as_arg_extreme(const Expr& e);

/// If `e` is a shift by a count that may be out of range, the node with the operands as they were
/// written. That node is only for printing.
Expr as_written(const Expr& e);

}  // namespace texc::text
