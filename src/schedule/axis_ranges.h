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

/// What the bounds of an axis depend on.
enum class Range : std::uint8_t {
  Constant,
  Sizes,
  Varying,  ///< Other axes, or data.
  /// Nothing that the nest knows: it is read at indices from data, and computed just where it is
  /// read. Its bounds only keep interval arithmetic finite.
  Open,
};

/// No extent that fits in memory comes near this.
inline constexpr std::int64_t open_bound = std::int64_t{1} << 50;

inline Axis with_open_range(const Expr& variable) {
  return {variable, ir::make_index(-open_bound), ir::make_index(open_bound)};
}

inline Range range_of(const Axis& axis) {
  if (ir::is_const(axis.hi(), open_bound)) return Range::Open;
  if (ir::is_const(axis.lo()) && ir::is_const(axis.hi())) return Range::Constant;
  // Loops count from the lower bound, so that must be arithmetic which the simplifier follows.
  return axis.lo()->is_index && is_size_formula(axis.lo()) && is_size_formula(axis.hi())
             ? Range::Sizes
             : Range::Varying;
}

inline bool have_same_range(const Axis& a, const Axis& b) {
  return a.lo().same_as(b.lo()) && a.hi().same_as(b.hi());
}

inline bool is_from_data(const Axis& axis) {
  return ir::reads_data(axis.lo()) || ir::reads_data(axis.hi());
}

/// Whether an axis's bounds are the same throughout a call.
inline bool has_fixed_range(const Axis& axis) { return range_of(axis) != Range::Varying; }

}  // namespace texc::schedule
