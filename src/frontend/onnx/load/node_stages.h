#pragma once

// Small stages that many loaders make. Each is named after the node.

#include <optional>
#include <string_view>
#include <vector>

#include "ops/shapes.h"
#include "texc/onnx.h"

namespace texc::onnx_io {

using ops::Indices;
using ops::Tensors;
using Integers = std::vector<std::int64_t>;

/// The results of a library operator, named after the node's.
Tensors apply_all(const OnnxNode& node, std::string_view op, const Tensors& inputs,
                  const Attributes& attributes, std::size_t results);

/// The library stretches only an extent that is the constant 1. This gives views of the tensors in
/// which a size of an input that is 1 at the call stretches too.
Tensors stretched(const OnnxNode& node, Tensors tensors, int skip = 0);

/// `x`, which is returned as it is if it has that type.
Tensor cast_to(const OnnxNode& node, const Tensor& x, DType dtype);
Tensor reshaped(const OnnxNode& node, const Tensor& x, const Shape& shape);
Tensor transposed(const OnnxNode& node, const Tensor& x, const Integers& order);
/// The elements of `x` from `start` on along one dimension, which must have so many.
Tensor part_along(const OnnxNode& node, const Tensor& x, int d, const Expr& start,
                  const Expr& count);
Tensor filled(const OnnxNode& node, const Shape& shape, const Expr& value, DType dtype);
/// The number that fills `x`, if it is one.
std::optional<double> number_in(const Tensor& x);

}  // namespace texc::onnx_io
