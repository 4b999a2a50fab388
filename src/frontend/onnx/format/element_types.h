#pragma once

#include <cstdint>
#include <string_view>

#include "texc/dtype.h"

namespace texc::onnx_io {

/// The type with this number in ONNX. If texc lacks it, the error starts with `owner`. An integer
/// of 2 or 4 bits takes a byte.
DType dtype_for(std::int64_t element_type, std::string_view owner);
/// The bits of such an integer, or 0 for any other type.
int narrow_bits_of(std::int64_t element_type);

std::int64_t element_type_of(DType dtype);

}  // namespace texc::onnx_io
