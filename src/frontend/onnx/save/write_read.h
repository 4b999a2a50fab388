#pragma once

#include "frontend/onnx/save/expression_writer.h"

namespace texc::onnx_io {

/// A read of a tensor: a slice where an index is linear in one axis, and a gather where it is not.
Value write_read(ExpressionWriter& writer, const Expr& e, bool guarded);

}  // namespace texc::onnx_io
