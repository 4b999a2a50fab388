#pragma once

#include <cstddef>

#include "texc/tensor.h"

namespace texc::onnx_io {

/// Throws unless the shape is one that texc can work with: of a sane rank, size and length.
void expect_workable(const Tensor& tensor);

/// More than an argument of a kernel may have, as inner stages are not bound by that.
inline constexpr std::size_t max_inner_rank = 2 * max_rank;

}  // namespace texc::onnx_io
