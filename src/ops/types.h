#pragma once

// Element types, as the definitions of operators use them. An operator computes half types in
// `float32`, and rounds once at the end.

#include <functional>
#include <vector>

#include "base/diagnostics.h"
#include "ir/reduction.h"
#include "texc/maths.h"
#include "texc/tensor.h"

namespace texc::ops {

inline void expect_type(const Tensor& tensor, bool suits, std::string_view wanted) {
  if (!suits) fail("{} must be {}, but is {}", tensor.name(), wanted, to_string(tensor.dtype()));
}
inline void expect_float(const Tensor& x) {
  expect_type(x, is_float(x.dtype()), "of a float type");
}
inline void expect_numbers(const Tensor& x) { expect_type(x, x.dtype() != Bool, "numeric"); }
inline void expect_integers(const Tensor& x) {
  expect_type(x, is_integer(x.dtype()), "of an integer type");
}
inline void expect_ordered(const Tensor& x) {
  expect_type(x, !is_complex(x.dtype()), "of a type with an order");
}

/// The narrowest type that holds the elements of all `tensors`.
inline DType common_type(const std::vector<Tensor>& tensors) {
  Expr sample = false;
  for (const Tensor& tensor : tensors) sample = select(true, sample, constant(0, tensor.dtype()));
  return sample.dtype();
}

/// `x` in the type in which a result of type `dtype` is computed.
inline Expr widened(const Expr& x, DType dtype) { return cast(x, ir::accumulator_type(dtype)); }
inline Expr widened(const Expr& x) { return widened(x, x.dtype()); }

using Element = std::function<Expr(const std::vector<Expr>& at)>;

/// The elements of a float tensor, widened.
inline Element wide_elements(const Tensor& x) {
  expect_float(x);
  return [x](const std::vector<Expr>& at) { return widened(x(at)); };
}

}  // namespace texc::ops
