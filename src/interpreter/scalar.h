#pragma once

// The meaning of each operation on single values.

#include <bit>
#include <complex>
#include <cstdint>

#include "ir/math_function.h"
#include "ir/node.h"

namespace texc::interpreter {

/// A value whose type is known from context. An integer is extended to 64 bits, and a float is
/// held exactly as a double.
struct Scalar {
  std::int64_t bits = 0;
  double imag = 0;

  static Scalar of(double re, double im = 0) { return {std::bit_cast<std::int64_t>(re), im}; }
  double real() const { return std::bit_cast<double>(bits); }
};

/// The nearest value of a float or complex type.
Scalar rounded(DType dtype, double re, double im = 0);

Scalar load(DType dtype, const void* data, std::int64_t offset);
void store(DType dtype, void* data, std::int64_t offset, Scalar value);

Scalar convert(DType from, DType to, Scalar x);
/// The same bits as another type.
Scalar reinterpret(DType from, DType to, Scalar x);
/// Arithmetic or a comparison on operands of type `dtype`. A unary operation ignores `b`.
Scalar arithmetic(ir::Op op, DType dtype, Scalar a, Scalar b);
Scalar math(ir::MathFunction function, DType dtype, Scalar a, Scalar b);

}  // namespace texc::interpreter
