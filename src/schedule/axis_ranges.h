#pragma once

#include "ir/stage.h"

namespace texc::schedule {

/// Whether an axis's bounds depend on sizes alone: on no data, and on no other axis.
inline bool has_fixed_range(const Axis& axis) {
  const auto is_fixed = [](const Expr& bound) {
    return !bound->reads_memory && !bound->reduces && ir::free_variables(bound).empty();
  };
  return is_fixed(axis.lo()) && is_fixed(axis.hi());
}

}  // namespace texc::schedule
