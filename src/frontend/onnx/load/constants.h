#pragma once

#include <string>

#include "frontend/onnx/format/tensor_reader.h"
#include "texc/tensor.h"

namespace texc::onnx_io {

/// A tensor that holds `array`. A single number goes into the code instead of into memory.
Tensor constant_tensor(Array array, const std::string& name);
/// The same for a sparse tensor, whose zeros take no memory until it is computed.
Tensor constant_tensor(const SparseTensor& sparse, TensorReader& reader, const std::string& name);

}  // namespace texc::onnx_io
