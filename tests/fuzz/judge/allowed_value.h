#pragma once

// Interval arithmetic over what the language leaves to the compiler. Outside reductions that is
// little: a maths function may be a few units off in the last place, and so may a product or a
// quotient of complex numbers. All else on single values gives a single value.

#include <array>
#include <cstdint>
#include <optional>

#include "fuzz/judge/bounds.h"
#include "interpreter/scalar.h"

namespace texc::fuzz {

/// A product of two floats, which a reduction may add to its total without rounding it first.
struct Product {
  DType dtype;
  Bounds first;
  Bounds second;

  /// Its value, whether it is rounded or not.
  Bounds unrounded() const;
};

/// What a compiled program may give for one value. An integer is `bits`, or else anything.
struct Allowed {
  std::int64_t bits = 0;
  Bounds real = {};
  Bounds imag = {};
  std::optional<Product> product = std::nullopt;  ///< If that is what it is.
  /// Of a complex product, the two real products in its real part, and the two in its imaginary.
  std::optional<std::array<Bounds, 4>> real_products = {};

  static Allowed just(DType dtype, interpreter::Scalar value);
  static Allowed anything() { return {0, Bounds::anything(), Bounds::anything()}; }

  bool is_anything() const { return real.is_anything() || imag.is_anything(); }
  bool holds(DType dtype, interpreter::Scalar value) const;
};

inline bool is_inexact(DType dtype) { return is_float(dtype) || is_complex(dtype); }

/// The operation of `node` on its operands. A unary one ignores `b`.
Allowed apply(const ir::Node& node, const Allowed& a, const Allowed& b);

}  // namespace texc::fuzz
