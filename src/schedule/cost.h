#pragma once

#include <vector>

#include "ir/node.h"

namespace texc::schedule {

/// Roughly how many vector instructions the expressions take, loads included and index arithmetic
/// not. It stands for both time and code size.
int instruction_count(const std::vector<Expr>& values);
/// The part of that for `e` itself, without its operands.
int own_instructions(const Expr& e);

}  // namespace texc::schedule
