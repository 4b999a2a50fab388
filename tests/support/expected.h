#pragma once

// Stating what an array should hold, and comparing it.

#include <gtest/gtest.h>

#include <cstdint>
#include <string_view>
#include <vector>

#include "texc/view.h"

namespace texc::test {

/// An array from its row-major elements, as in "1 2.5 -inf nan". A single one fills it.
Array make_array(DType dtype, const std::vector<std::int64_t>& shape, std::string_view elements);

/// Floats may differ by `relative * |expected| + absolute`.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

/// What regrouped sums and inline maths may change in a result of this type whose operands are
/// near 1.
Tolerance rounding_of(DType dtype);

/// Whether types, shapes and elements agree: integers exactly, and NaN only with NaN.
::testing::AssertionResult arrays_agree(const Array& actual, const Array& expected,
                                        Tolerance tolerance = {});

}  // namespace texc::test
