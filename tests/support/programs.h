#pragma once

// Checks on whole programs.

#include <gtest/gtest.h>

#include <cstdint>
#include <optional>
#include <string_view>

#include "support/expected.h"
#include "texc/kernel.h"
#include "texc/program.h"

namespace texc::test {

struct Trial {
  /// Whether the sizes stay symbolic in the code.
  bool dynamic = false;
  /// The program's own schedule, if it has one, and the sizes are filled in.
  BuildOptions options = {};
  std::uint64_t seed = 1;
  /// By default, `rounding_of` each output's type.
  std::optional<Tolerance> tolerance = std::nullopt;
};

/// Whether compiled code and the interpreter agree on random inputs of these sizes:
///
///     EXPECT_TRUE(matches_interpreter(text, {{"n", 17}}, {.dynamic = true}));
::testing::AssertionResult matches_interpreter(const Program& program, const Sizes& sizes,
                                               const Trial& trial = {});
/// The same for `.te` text.
::testing::AssertionResult matches_interpreter(std::string_view text, const Sizes& sizes,
                                               const Trial& trial = {});

}  // namespace texc::test
