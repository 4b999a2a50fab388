#pragma once

// Intervals of floats. In their order -0 comes before +0, so a point fixes the sign of a zero.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "texc/dtype.h"

namespace texc::fuzz {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

inline bool is_before(double x, double y) {
  return x < y || (x == y && std::signbit(x) && !std::signbit(y));
}

/// Floats from `low` to `high`. Both are NaN for NaN, and the whole line includes NaN.
struct Bounds {
  double low = 0;
  double high = 0;

  static Bounds anything() { return {-infinity, infinity}; }

  bool is_anything() const { return low == -infinity && high == infinity; }
  /// Whether it is one number, though that may be a zero of either sign.
  bool is_point() const { return !(low < high); }
  bool is_integer() const { return is_point() && std::isfinite(low) && low == std::trunc(low); }
  bool has_zero() const { return low <= 0 && 0 <= high; }
  bool has_both_signs() const { return std::signbit(low) && !std::signbit(high); }
  bool holds(double x) const {
    if (is_anything()) return true;
    if (std::isnan(x) || std::isnan(low)) return std::isnan(x) && std::isnan(low);
    return !is_before(x, low) && !is_before(high, x);
  }
  double magnitude() const { return std::max(std::abs(low), std::abs(high)); }
  /// The same numbers, with both zeros if it has one.
  Bounds with_either_zero() const { return {low == 0 ? -0.0 : low, high == 0 ? 0.0 : high}; }
};

/// The range of a function that is monotone in each operand.
template <typename F>
Bounds from_corners(Bounds a, Bounds b, const F& f) {
  if (a.is_anything() || b.is_anything()) return Bounds::anything();
  const double first = f(a.low, b.low);
  if (!is_before(a.low, a.high) && !is_before(b.low, b.high)) return {first, first};
  const std::array corners{first, f(a.low, b.high), f(a.high, b.low), f(a.high, b.high)};
  const auto nans = std::ranges::count_if(corners, [](double x) { return std::isnan(x); });
  if (nans > 0) return nans == 4 ? Bounds{first, first} : Bounds::anything();
  return {std::ranges::min(corners, is_before), std::ranges::max(corners, is_before)};
}

// Of a float type, or of the parts of a complex one:

/// The greatest relative error of rounding.
double rounding_error(DType dtype);
/// The greatest finite value.
double largest(DType dtype);
double least_positive(DType dtype);

/// The values of the type from `low - error` to `high + error`.
Bounds within(long double low, long double high, long double error, DType dtype);
/// `x`, and so many units in the last place to either side.
Bounds widened(Bounds x, DType dtype, double ulps);

}  // namespace texc::fuzz
