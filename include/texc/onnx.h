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
class ExpressionWriter;
}  // namespace onnx_io

/// The settings of `load_onnx`.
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

/// A model that draws random numbers gets a last input of this name, an `int64` scalar. The same
/// seed gives the same draws.
inline constexpr const char* random_seed_input = "random_seed";

/// The program in an ONNX file. Its inputs, outputs and sizes keep their names, which may be any
/// text. It keeps no link to the file.
Program load_onnx(const std::string& path, const OnnxOptions& options = {});
/// The same for a model in memory, which cannot have external data.
Program parse_onnx(std::string_view bytes, const OnnxOptions& options = {});

/// Writes the program as a model, with `sizes` fixed and the others symbolic. If that fails, no
/// file is left. Weights of 2 GB or more go into a second file, whose name adds ".data".
void save_onnx(const std::string& path, const Program& program, const Sizes& sizes = {});
/// The bytes of that file; an error if it would need a second.
std::string serialize_onnx(const Program& program, const Sizes& sizes = {});

/// A node of a model, as the function that loads it sees it. An input or an attribute that the
/// function never asks about is an error, as its meaning would be lost.
class OnnxNode {
 public:
  /// The version that the model imports of the operator's domain.
  int opset() const;

  /// The counts include optional inputs and outputs that are left out before others.
  std::size_t input_count() const;
  std::size_t output_count() const;
  /// An input by position. One that the node leaves out is an error to ask for.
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
  std::vector<std::string> texts(std::string_view attribute) const;
  Tensor tensor(std::string_view attribute) const;

  /// The name for a result.
  std::string name(std::size_t result = 0) const;
  /// The first result of `apply_operator`, named after the node's.
  Tensor apply(std::string_view op, const std::vector<Tensor>& inputs,
               const Attributes& attributes = {}) const;

  /// Internal.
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

/// The graph that is being saved, as the function that saves an operator sees it. A string names a
/// value in it.
class OnnxGraph {
 public:
  /// The value of an input of the call.
  std::string value(const Tensor& tensor);
  /// A scalar, from a number or from an expression of sizes.
  std::string scalar(const Expr& number, DType dtype);
  /// An `int64` vector.
  std::string sizes(const Shape& sizes);
  /// The size as a number, unless it is symbolic in the model.
  std::optional<std::int64_t> integer(const Expr& size);

  /// Adds a node, and returns its output. `type` is as in `OnnxLoader`, and the empty string leaves
  /// an input out. Numbers in attributes become integers or floats as they are written, and a type
  /// becomes ONNX's number for it.
  std::string add(std::string_view type, const std::vector<std::string>& inputs,
                  const Attributes& attributes = {});
  /// The same for any number of outputs.
  std::vector<std::string> add(std::string_view type, const std::vector<std::string>& inputs,
                               const Attributes& attributes, std::size_t outputs);
  /// Makes the model import this version at least. Without that, it imports version 21 of ONNX's
  /// own domain, "", and version 1 of each other that it uses.
  void require_opset(const std::string& domain, int version);

  /// Internal.
  explicit OnnxGraph(onnx_io::ExpressionWriter& writer) : writer_(&writer) {}

 private:
  onnx_io::ExpressionWriter* writer_;
};

/// How to save an operator as nodes of its own. Without a saver, its stages are saved one by one.
struct OnnxSaver {
  /// The operator's name in texc's registry.
  std::string op;
  /// Gives a value for each of the call's results; or none, to have its stages saved instead.
  std::function<std::vector<std::string>(const Call&, OnnxGraph&)> save;
};

/// Adds a saver for the rest of the process. It replaces any other for its operator.
void register_onnx_saver(OnnxSaver saver);

}  // namespace texc
