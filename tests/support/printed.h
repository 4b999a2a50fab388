#pragma once

#include <gtest/gtest.h>

#include <vector>

#include "texc/kernel.h"
#include "texc/program.h"

namespace texc::test {

/// Whether the program's `.te` text, read back, is the same program. It must give the very same
/// results or fail too, and get the same automatic schedule, with `sizes` fixed and with symbolic
/// ones. Where large constants have become inputs, each one's schedule must apply to the other.
::testing::AssertionResult prints_faithfully(const Program& program, const Sizes& sizes,
                                             const std::vector<Array>& inputs);
/// The same on random inputs.
::testing::AssertionResult prints_faithfully(const Program& program, const Sizes& sizes = {});

}  // namespace texc::test
