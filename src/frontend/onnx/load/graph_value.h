#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "texc/tensor.h"

namespace texc::onnx_io {

struct TensorValue {
  /// Of the type that the model gives it.
  Tensor declared;
  /// For a half type that was computed in `float32`, the same before it is rounded.
  std::optional<Tensor> wide = {};
  /// For an integer of 2 or 4 bits, how many. It takes a byte all the same.
  int bits = 0;
};

/// Its length is known as the model loads.
using Sequence = std::vector<TensorValue>;

/// An input that is left out, or an optional value that is empty.
using Absent = std::monostate;

using GraphValue = std::variant<Absent, TensorValue, Sequence>;
using GraphValues = std::vector<GraphValue>;

}  // namespace texc::onnx_io
