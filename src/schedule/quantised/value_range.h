#pragma once

#include <algorithm>

#include "schedule/plan.h"

namespace texc::schedule {

/// `lowest <= x <= highest`, for integer data. Beyond 2^53 the ends are only rough.
struct ValueRange {
  double lowest;
  double highest;

  /// All that so many bits hold.
  static ValueRange of_bits(int bits, bool is_signed);
  static ValueRange of(DType dtype);

  bool contains(const ValueRange& other) const {
    return lowest <= other.lowest && other.highest <= highest;
  }
  double width() const { return highest - lowest; }
  double magnitude() const { return std::max(-lowest, highest); }
};

/// What its types, masks, shifts and clamps say of an integer, and those of the maps that it reads.
ValueRange value_range(const Plan& plan, const Expr& e);

/// Whether the last operation of an integer gives its true result, and never wraps.
bool never_wraps(const Plan& plan, const Expr& e);

}  // namespace texc::schedule
