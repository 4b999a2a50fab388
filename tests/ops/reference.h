#pragma once

// Operators are compared with plain loops over doubles, which share nothing with the library.

#include <gtest/gtest.h>

#include <functional>
#include <string_view>
#include <vector>

#include "support/arrays.h"
#include "texc/ops.h"

namespace texc::test {

using Index = Extents;

/// A tensor of doubles that stands for one of `dtype`.
struct Values {
  DType dtype;
  Extents shape;
  Numbers numbers;

  double& operator[](const Index& at);
  /// The element that broadcasts to `at`.
  double operator()(const Index& at) const;
  Array array() const { return array_of(dtype, shape, numbers); }
  Values as(DType other) const { return {other, shape, numbers}; }
};

void for_each_index(const Extents& shape, const std::function<void(const Index&)>& f);
Values tabulated(DType dtype, const Extents& shape, const std::function<double(const Index&)>& f);
/// The sum of `f` over `shape`.
double total(const Extents& shape, const std::function<double(const Index&)>& f);

/// Numbers that every type holds exactly: quarters for floats, and few enough that ties occur.
Values random_values(DType dtype, const Extents& shape, double lo = -2, double hi = 2);

/// Whether the operator gives `expected`, in the interpreter with fixed and with symbolic extents,
/// and in compiled code.
::testing::AssertionResult gives(std::string_view op, const std::vector<Values>& inputs,
                                 const Attributes& attributes, const std::vector<Values>& expected);
::testing::AssertionResult gives(std::string_view op, const std::vector<Values>& inputs,
                                 const Attributes& attributes, const Values& expected);

/// The message with which the operator refuses inputs called A, B and so on. Fixed and symbolic
/// extents must give the same one, but for the values of the sizes at its end.
std::string refusal(std::string_view op, const std::vector<Values>& inputs,
                    const Attributes& attributes = {});

}  // namespace texc::test
