#pragma once

// The loaders of ONNX's own operators, a family a file, and what they share.

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "base/diagnostics.h"
#include "frontend/onnx/load/graph_value.h"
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
std::vector<OnnxLoader> activation_loaders();
std::vector<OnnxLoader> selection_loaders();
std::vector<OnnxLoader> image_loaders();
std::vector<OnnxLoader> recurrent_loaders();
std::vector<OnnxLoader> attention_loaders();
std::vector<OnnxLoader> quantisation_loaders();
std::vector<OnnxLoader> random_loaders();
std::vector<OnnxLoader> signal_loaders();
std::vector<OnnxLoader> microsoft_layer_loaders();
std::vector<OnnxLoader> microsoft_attention_loaders();

inline constexpr std::array loader_families{creation_loaders,
                                            elementwise_loaders,
                                            reduction_loaders,
                                            window_loaders,
                                            layer_loaders,
                                            movement_loaders,
                                            indexing_loaders,
                                            activation_loaders,
                                            selection_loaders,
                                            image_loaders,
                                            recurrent_loaders,
                                            attention_loaders,
                                            quantisation_loaders,
                                            random_loaders,
                                            signal_loaders,
                                            microsoft_layer_loaders,
                                            microsoft_attention_loaders};

/// The loader of a node that has subgraphs, or that takes or gives more than tensors.
struct StructureLoader {
  std::string_view type;
  int since;
  GraphValues (*load)(const OnnxNode&);
};

std::span<const StructureLoader> control_flow_loaders();
std::span<const StructureLoader> sequence_loaders();

inline constexpr std::array structure_families{control_flow_loaders, sequence_loaders};

/// The loader that passes all inputs to a library operator.
Load as_operator(const char* op);
/// The same for one whose inputs broadcast, but for their last `skip` dimensions.
Load broadcasting(const char* op, int skip = 0);

/// The library stretches only an extent that is the constant 1. This gives views of the tensors in
/// which a size of an input that is 1 at the call stretches too.
Tensors stretched(const OnnxNode& node, Tensors tensors, int skip = 0);

Tensors all_inputs(const OnnxNode& node);
/// The elements of an input of any type, as `ShapeArithmetic` finds them, and the only one.
std::vector<Expr> elements_of(const OnnxNode& node, std::size_t input);
Expr only_element(const OnnxNode& node, std::size_t input);
/// An element as an extent, and an input of one element so.
Expr size_of(const OnnxNode& node, const Expr& element);
Expr only_size(const OnnxNode& node, std::size_t input);
/// The number that an element is, which must be known now. `role` names it in an error.
double number_known(const Expr& element, std::string_view role);
/// An input of one element and of any rank, as a scalar.
Tensor scalar_input(const OnnxNode& node, std::size_t input);
/// The number that fills `x`, if it is one.
std::optional<double> number_in(const Tensor& x);
/// The type that an attribute names.
DType type_attribute(const OnnxNode& node, std::string_view attribute, DType fallback);
/// The results of a library operator, named after the node's.
Tensors apply_all(const OnnxNode& node, std::string_view op, const Tensors& inputs,
                  const Attributes& attributes, std::size_t results);
/// An input with a size for each of some dimensions, or two.
Shape size_list(const OnnxNode& node, std::size_t input);
/// Sizes that may not be symbolic. `role` names them in an error.
Integers constants_in(const Shape& sizes, std::string_view role);
/// The axes, if any: the attribute "axes" before opset `moved`, and from then on an input.
std::optional<Integers> axes_given(const OnnxNode& node, std::size_t input, int moved);
/// Accepts an attribute that has no effect here. A node is refused for one that is never asked
/// about.
void ignore_attribute(const OnnxNode& node, std::string_view attribute);
/// An attribute that the operator has from opset `since` on. Before that it is not asked about, so
/// a node that has it is refused.
bool has_since(const OnnxNode& node, std::string_view attribute, int since);
std::int64_t integer_since(const OnnxNode& node, std::string_view attribute, int since,
                           std::int64_t fallback = 0);

/// `x`, which is returned as it is if it has that type.
Tensor cast_to(const OnnxNode& node, const Tensor& x, DType dtype);
Tensor reshaped(const OnnxNode& node, const Tensor& x, const Shape& shape);
Tensor transposed(const OnnxNode& node, const Tensor& x, const Integers& order);
/// The elements of `x` from `start` on along one dimension, which must have so many.
Tensor part_along(const OnnxNode& node, const Tensor& x, int d, const Expr& start,
                  const Expr& count);
Tensor filled(const OnnxNode& node, const Shape& shape, const Expr& value, DType dtype);

}  // namespace texc::onnx_io
