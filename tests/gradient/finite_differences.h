#pragma once

#include <gtest/gtest.h>

#include <string_view>

#include "texc/program.h"

namespace texc::test {

/// The program that takes the inputs of `forward` and a seed for each of its outputs, and gives the
/// gradient of each input.
Program backward_of(const Program& forward);

struct Check {
  /// How many times to differentiate.
  int order = 2;
  /// Whether to run the first derivative as compiled code too.
  bool compiled = true;
};

/// Whether the derivatives of a `.te` program agree with central differences. Its inputs are
/// `float64`, drawn from 0.1 to 0.9; the sizes n, m and l are 4, 5 and 3.
::testing::AssertionResult differentiates(std::string_view text, Check check = {});

}  // namespace texc::test
