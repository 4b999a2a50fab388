#pragma once

// The real ONNX tools, in a Python process that lasts as long as the tests do.

#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <vector>

#include "support/files.h"
#include "texc/view.h"

namespace texc::test {

/// For tests that need the peer. TEXC_ONNX_PYTHON names a Python that has requirements.txt, as it
/// does under ./dev test; without it they are skipped.
class WithOnnxTools : public ::testing::Test {
 protected:
  void SetUp() override;
};

/// A model.onnx in a folder of its own. What the tools refuse is a `std::runtime_error`.
class ModelFolder : public TemporaryFolder {
 public:
  ModelFolder() = default;
  /// From a graph in ONNX's text syntax, such as "(float[n] x) => (y) { y = Relu(x) }". It may use
  /// the domains com.example and com.microsoft, and be followed by functions.
  ModelFolder(int opset, std::string_view graph);

  std::string model() const { return *this / "model.onnx"; }
  /// Runs ONNX's checker, with its inference of types and shapes.
  void check() const;
  /// Checks only that each node suits the schema of its operator in the model's opset.
  void check_nodes() const;
  /// Runs the model in ONNX Runtime.
  std::vector<Array> run(const std::vector<Array>& inputs) const;
};

}  // namespace texc::test
