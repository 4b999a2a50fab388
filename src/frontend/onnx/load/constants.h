#pragma once

#include <string>

#include "frontend/onnx/format/tensor_reader.h"
#include "texc/tensor.h"

namespace texc::onnx_io {

/// A tensor that holds `array`. A single number goes into the code instead of into memory.
Tensor constant_tensor(Array array, const std::string& name);
/// The same for a sparse tensor, whose zeros take no memory until it is computed.
Tensor constant_tensor(const SparseTensor& sparse, TensorReader& reader, const std::string& name);

/// Throws unless the shape is one that texc can work with: of a sane rank, size and length.
void expect_workable(const Tensor& tensor);

/// More than an argument of a kernel may have, as inner stages are not bound by that.
inline constexpr std::size_t max_inner_rank = 2 * max_rank;

}  // namespace texc::onnx_io
