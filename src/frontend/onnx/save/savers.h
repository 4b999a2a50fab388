#pragma once

// The savers of the library's operators, a family a file, and what they share. A saver declines a
// call that its node cannot express, or whose types runtimes lack; the call's stages are then
// saved.

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "ops/shapes.h"
#include "texc/onnx.h"

namespace texc::onnx_io {

using Names = std::vector<std::string>;
using Save = decltype(OnnxSaver::save);

std::vector<OnnxSaver> elementwise_savers();
std::vector<OnnxSaver> layer_savers();
std::vector<OnnxSaver> movement_savers();

inline constexpr std::array saver_families{elementwise_savers, layer_savers, movement_savers};

/// The saver for an operator, if it has one.
std::shared_ptr<const OnnxSaver> find_saver(const std::string& op);

/// The types for which a node is used.
enum class Types : std::uint8_t {
  Bools,
  ShortFloats,  ///< Up to `float32`.
  Floats,
  Integers,  ///< `int32` and `int64`.
  Numbers,   ///< Those, and floats.
};

/// A call whose inputs have been brought to one type.
struct Operands {
  const Call& call;
  OnnxGraph& graph;
  DType dtype;
  Names values;
};

/// The saver for an operator of one result. `add` gives its value, or the empty string to decline.
/// A float result is cast back from the operands' type.
Save with_operands(Types types, std::function<std::string(Operands&)> add);
/// The same for a node that takes the inputs as they are.
Save as_node(Types types, const char* type, const Attributes& attributes = {});

bool is_among(DType dtype, Types types);
std::string value_as(OnnxGraph& graph, const Tensor& tensor, DType dtype);
Tensor result_of(const Call& call);
/// A number attribute as ONNX's float, unless that would change it by more than `dtype` rounds.
std::optional<Expr> float_attribute(const Call& call, std::string_view name, DType dtype);

}  // namespace texc::onnx_io
