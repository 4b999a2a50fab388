#pragma once

#include <cstdint>
#include <string_view>

#include "texc/dtype.h"

namespace texc::onnx_io {

/// The type with this number in ONNX. If texc lacks it, the error says that `owner` has it.
DType dtype_for(std::int64_t element_type, std::string_view owner);
std::int64_t element_type_of(DType dtype);

}  // namespace texc::onnx_io
