#pragma once

// ONNX models, in and out. docs/onnx.md lists the operators and the limits.

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "texc/ops.h"
#include "texc/program.h"
#include "texc/view.h"

namespace texc {

namespace onnx_io {
struct NodeReading;
class GraphWriter;
}  // namespace onnx_io

struct OnnxOptions {
  /// Arrays that the model is to be called with, by the input's name; any may be left out. Their
  /// shapes fix the symbolic sizes. An input that has a default, or whose value decides a shape,
  /// becomes a constant with a copy of its array, and is not among `Program::inputs`.
  std::map<std::string, View, std::less<>> arguments = {};
  /// Symbolic sizes to fix.
  Sizes sizes = {};
  /// Leaves all sizes symbolic, whatever `arguments` and `sizes` give.
  bool dynamic = false;
};

/// The program in an ONNX file. Its inputs, outputs and sizes keep their names, which may be any
/// text. It keeps no link to the file.
Program load_onnx(const std::string& path, const OnnxOptions& options = {});
/// The same for a model in memory, which cannot have external data.
Program parse_onnx(std::string_view bytes, const OnnxOptions& options = {});

/// A node of a model, as the function that loads it sees it. An input or an attribute that the
/// function never asks about is an error, as its meaning would be lost.
class OnnxNode {
 public:
  /// The version that the model imports of the operator's domain.
  int opset() const;

  /// The counts include optional inputs and outputs that are left out before others.
  std::size_t input_count() const;
  std::size_t output_count() const;
  bool has_input(std::size_t index) const;
  const Tensor& input(std::size_t index) const;
  /// The elements of an input that decides a shape: constants, or expressions of symbolic sizes.
  Shape sizes(std::size_t input) const;

  /// Attributes. One that is missing is an error, unless there is a fallback.
  bool has(std::string_view attribute) const;
  std::int64_t integer(std::string_view attribute, std::optional<std::int64_t> fallback = {}) const;
  double number(std::string_view attribute, std::optional<double> fallback = {}) const;
  std::string text(std::string_view attribute, std::optional<std::string> fallback = {}) const;
  std::vector<std::int64_t> integers(std::string_view attribute) const;
  std::vector<double> numbers(std::string_view attribute) const;
  Tensor tensor(std::string_view attribute) const;

  /// The name for a result.
  std::string name(std::size_t result = 0) const;
  /// The first result of `apply_operator`, named after the node's.
  Tensor apply(std::string_view op, const std::vector<Tensor>& inputs,
               const Attributes& attributes = {}) const;

  /// The loader's view of the node; opaque to users.
  explicit OnnxNode(onnx_io::NodeReading& reading) : reading_(&reading) {}
  onnx_io::NodeReading& reading() const { return *reading_; }

 private:
  onnx_io::NodeReading* reading_;
};

/// How to load an ONNX operator.
struct OnnxLoader {
  /// Such as "Relu", or "com.example.Blur" for an operator of the domain "com.example".
  std::string type;
  /// The first opset for which `load` is right.
  int since = 1;
  /// Gives a tensor for each of the node's outputs.
  std::function<std::vector<Tensor>(const OnnxNode&)> load;
};

/// Adds a loader for the rest of the process. It replaces any other for its type, texc's own too.
void register_onnx_loader(OnnxLoader loader);

}  // namespace texc
