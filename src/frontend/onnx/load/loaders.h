#pragma once

// The loaders of ONNX's own operators, a family a file, and what they share.

#include <array>
#include <optional>
#include <vector>

#include "base/diagnostics.h"
#include "ops/shapes.h"
#include "texc/maths.h"
#include "texc/onnx.h"

namespace texc::onnx_io {

using ops::Indices;
using ops::Tensors;
using Integers = std::vector<std::int64_t>;
using Load = decltype(OnnxLoader::load);

std::vector<OnnxLoader> creation_loaders();
std::vector<OnnxLoader> elementwise_loaders();
std::vector<OnnxLoader> reduction_loaders();
std::vector<OnnxLoader> window_loaders();
std::vector<OnnxLoader> layer_loaders();
std::vector<OnnxLoader> movement_loaders();
std::vector<OnnxLoader> indexing_loaders();

inline constexpr std::array loader_families{
    creation_loaders, elementwise_loaders, reduction_loaders, window_loaders,
    layer_loaders,    movement_loaders,    indexing_loaders};

/// The loader that passes all inputs to a library operator.
Load as_operator(const char* op);

Tensors all_inputs(const OnnxNode& node);
/// The one element of an input of any type, which must be known now.
Expr known_scalar(const OnnxNode& node, std::size_t input);
/// An input with a size for each of some dimensions, or two.
Shape size_list(const OnnxNode& node, std::size_t input);
/// Sizes that may not be symbolic. `role` names them in an error.
Integers constants_in(const Shape& sizes, std::string_view role);
/// The axes, if any: the attribute "axes" before opset `moved`, and from then on an input.
std::optional<Integers> axes_given(const OnnxNode& node, std::size_t input, int moved);
/// An attribute that the operator has from opset `since` on. Before that it is not asked about, so
/// a node that has it is refused.
bool has_since(const OnnxNode& node, std::string_view attribute, int since);
std::int64_t integer_since(const OnnxNode& node, std::string_view attribute, int since,
                           std::int64_t fallback = 0);

/// `x`, which is returned as it is if it has that type.
Tensor cast_to(const OnnxNode& node, const Tensor& x, DType dtype);
Tensor filled(const OnnxNode& node, const Shape& shape, const Expr& value, DType dtype);

}  // namespace texc::onnx_io
