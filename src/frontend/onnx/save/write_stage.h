#pragma once

#include "frontend/onnx/save/expression_writer.h"

namespace texc::onnx_io {

/// One result of a stage of any kind but an input or a recurrence. Returns the name of its value.
std::string write_stage(ExpressionWriter& writer, const Tensor& tensor);

}  // namespace texc::onnx_io
