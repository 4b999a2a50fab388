#pragma once

// The conditions by which a program leaves out part of its work, such as `j <= i`.

#include <vector>

#include "ir/node.h"

namespace texc::ir {

/// Conditions that all hold exactly where `condition` does, in the order of evaluation. Wherever
/// it compares axes, each is a plain inequality: `abs(i - j) < 3` gives `i - j < 3` and
/// `j - i < 3`.
std::vector<Expr> simple_conditions(const Expr& condition);

/// Whether it is an inequality between two or more axes.
bool is_mask(const Expr& condition);

/// Whether it says that an index is a multiple of a constant.
bool is_phase(const Expr& condition);

}  // namespace texc::ir
