#pragma once

// Reading a node's inputs as sizes and numbers, and its attributes as its opset has them.

#include <optional>
#include <string_view>
#include <vector>

#include "frontend/onnx/load/node_stages.h"

namespace texc::onnx_io {

Tensors all_inputs(const OnnxNode& node);
/// The elements of an input of any type, as `ShapeArithmetic` finds them, and the only one.
std::vector<Expr> elements_of(const OnnxNode& node, std::size_t input);
Expr only_element(const OnnxNode& node, std::size_t input);
/// An element as an extent, and likewise the only element of an input.
Expr size_of(const OnnxNode& node, const Expr& element);
Expr only_size(const OnnxNode& node, std::size_t input);
/// The number that an element is, which must be known now. `role` names it in an error.
double number_known(const Expr& element, std::string_view role);
/// An input of one element and of any rank, as a scalar.
Tensor scalar_input(const OnnxNode& node, std::size_t input);
/// The type that an attribute names.
DType type_attribute(const OnnxNode& node, std::string_view attribute, DType fallback);
/// An input that lists sizes, at most two for each dimension that a tensor can have.
Shape size_list(const OnnxNode& node, std::size_t input);
/// Sizes that may not be symbolic. `role` names them in an error.
Integers constants_in(const Shape& sizes, std::string_view role);
/// The dimensions of `x` from `axis` on.
Integers dimensions_from(std::int64_t axis, const Tensor& x);
/// The axes, if any: the attribute "axes" before opset `moved`, and from then on an input.
std::optional<Integers> axes_given(const OnnxNode& node, std::size_t input, int moved);

/// Accepts an attribute that has no effect here, from opset `since` on. A node is refused for an
/// attribute or an input that its loader never asks about.
void ignore_attribute(const OnnxNode& node, std::string_view attribute, int since = 1);
void ignore_input(const OnnxNode& node, std::size_t input);
/// An attribute that the operator has from opset `since` on. Before that it is not asked about, so
/// a node that has it is refused.
bool has_since(const OnnxNode& node, std::string_view attribute, int since);
std::int64_t integer_since(const OnnxNode& node, std::string_view attribute, int since,
                           std::int64_t fallback = 0);

}  // namespace texc::onnx_io
