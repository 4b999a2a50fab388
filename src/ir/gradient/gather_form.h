#pragma once

#include <optional>
#include <string>

#include "ir/gradient/contribution.h"

namespace texc::ir {

struct Gathered {
  Expr value;
  bool has_gaps;  ///< Some elements may get nothing.
};

/// All that `contribution` adds to the element at `target`, if its index can be inverted. Stages
/// that it needs are named after `name`.
std::optional<Gathered> gather_form(const Contribution& contribution, const Domain& target,
                                    const std::string& name);

}  // namespace texc::ir
