#pragma once

#include <utility>

#include "texc/tensor.h"

namespace texc::ir {

/// Stands for a tensor in a map or a set. It does not keep the stage alive.
using TensorKey = std::pair<const Stage*, int>;

inline TensorKey key_of(const Tensor& tensor) { return {tensor.stage().get(), tensor.output()}; }

}  // namespace texc::ir
