#pragma once

// Checks against the real ONNX Runtime.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "onnx/peer.h"
#include "support/expected.h"
#include "texc/program.h"

namespace texc::test {

struct RoundTrip {
  /// A value for each symbolic size. Those that the program lacks are ignored.
  Sizes sizes = {};
  /// The first inputs; the others are random.
  std::vector<std::optional<Array>> inputs = {};
  /// Types of nodes that the model must have.
  std::vector<std::string> nodes = {};
  /// By default, `rounding_of` each output's type.
  std::optional<Tolerance> tolerance = std::nullopt;
};

/// Whether the program exports to a model that the checker accepts, with the names of
/// its inputs and outputs; and whether the program, the model in ONNX Runtime, and the model loaded
/// back all give the same results. It does so with symbolic sizes, and again with fixed ones.
::testing::AssertionResult round_trips(const Program& program, const RoundTrip& trip = {});
/// The same for `.te` text.
::testing::AssertionResult round_trips(std::string_view text, const RoundTrip& trip = {});

/// Whether a graph in ONNX's text syntax gives the same results compiled by texc, with symbolic
/// sizes, as in ONNX Runtime.
::testing::AssertionResult loads_right(int opset, std::string_view graph,
                                       const RoundTrip& trip = {});

}  // namespace texc::test
