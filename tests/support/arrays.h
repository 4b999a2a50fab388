#pragma once

// Arrays of any type as lists of doubles, with two for each complex element.

#include <functional>
#include <string>
#include <vector>

#include "base/diagnostics.h"
#include "interpreter/scalar.h"
#include "texc/view.h"

namespace texc::test {

using Numbers = std::vector<double>;
using Extents = std::vector<std::int64_t>;

inline Array array_of(DType dtype, const Extents& shape, const Numbers& numbers) {
  using interpreter::Scalar;
  Array array(dtype, shape);
  const bool pairs = is_complex(dtype);
  ensure(std::ssize(numbers) == array.size() * (pairs ? 2 : 1), "the numbers fill the array");
  for (std::int64_t i = 0; i < array.size(); ++i) {
    const Scalar value =
        pairs ? Scalar::of(numbers[2 * i], numbers[2 * i + 1]) : Scalar::of(numbers[i]);
    interpreter::store(dtype, array.data(), i, interpreter::convert(Complex128, dtype, value));
  }
  return array;
}

inline Numbers numbers_in(const View& view) {
  const Array dense = Array::copy_of(view);
  Numbers numbers;
  for (std::int64_t i = 0; i < dense.size(); ++i) {
    const interpreter::Scalar value = interpreter::convert(
        view.dtype(), Complex128, interpreter::load(view.dtype(), dense.data(), i));
    numbers.push_back(value.real());
    if (is_complex(view.dtype())) numbers.push_back(value.imag);
  }
  return numbers;
}

/// The message of the `Error` that `action` throws.
inline std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.message();
  }
  return "no error";
}

}  // namespace texc::test
