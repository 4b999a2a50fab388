#pragma once

#include "ir/stage.h"
#include "ir/walk.h"

namespace texc::schedule {

/// Whether `e` is integer arithmetic on sizes alone, which the host can work out before a call.
inline bool is_size_formula(const Expr& e) {
  if (e->reads_memory || e->reduces || !ir::free_variables(e).empty()) return false;
  bool is_integer = true;
  ir::visit({e}, [&](const Expr& x) { is_integer &= x.dtype() == Int64 || x.dtype() == Bool; });
  return is_integer;
}

/// Whether an axis's bounds depend on sizes alone: on no data, and on no other axis.
inline bool has_fixed_range(const Axis& axis) {
  return is_size_formula(axis.lo()) && is_size_formula(axis.hi());
}

}  // namespace texc::schedule
