#pragma once

// Interval arithmetic over what the language leaves to the compiler: a product may stay unrounded,
// a sum may be regrouped, and a function may be a few units off in the last place. Where none of
// that can change a value, its interval is a single point.

#include <cstdint>
#include <limits>

#include "codegen/interpreter/scalar.h"

namespace texc::fuzz {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// Floats from `low` to `high`. Both are NaN for NaN, and the whole line includes NaN.
struct Bounds {
  double low = 0;
  double high = 0;

  bool is_anything() const { return low == -infinity && high == infinity; }
  bool is_point() const { return !(low < high); }
  bool holds(double x) const;
  double magnitude() const;
};

/// What a compiled program may give for one value. An integer is `bits`, or else anything.
struct Allowed {
  std::int64_t bits = 0;
  Bounds real = {};
  Bounds imag = {};

  static Allowed just(DType dtype, interpreter::Scalar value);
  static Allowed anything() { return {0, {-infinity, infinity}, {-infinity, infinity}}; }

  bool is_anything() const { return real.is_anything() || imag.is_anything(); }
  bool is_point() const { return real.is_point() && imag.is_point(); }
  bool holds(DType dtype, interpreter::Scalar value) const;
};

/// The operation of `node` on operands of type `dtype`. One that `ends_stage` is not fused with its
/// readers, but may be a product with a reciprocal.
Allowed apply(const ir::Node& node, DType dtype, const Allowed& a, const Allowed& b,
              bool ends_stage);

/// The greatest relative error of rounding to a float type, or to a part of a complex one.
double rounding_error(DType dtype);
/// The greatest finite value of one.
double largest(DType dtype);

/// A sum of real numbers, in any order and any grouping.
class AllowedSum {
 public:
  void add(Bounds term);
  /// Notes the factors of a term, where the sum may be in Winograd's form.
  void note_factors(Bounds a, Bounds b);
  Bounds result(DType dtype) const;

 private:
  /// Numbers that are multiples of `grain`, and at most `size`.
  struct Scale {
    double size = 0;
    double grain = infinity;
  };

  Bounds finite_;
  double not_finite_ = 0;
  double count_ = 0;
  Scale partial_sums_;
  Scale first_factors_;
  Scale second_factors_;
};

}  // namespace texc::fuzz
