#include "frontend/onnx/format/element_types.h"

#include <algorithm>
#include <array>

#include "base/diagnostics.h"

namespace texc::onnx_io {
namespace {

/// By their number in ONNX. Those that texc has bear its names.
constexpr auto names = std::to_array<std::string_view>(
    {"undefined",      "float32",    "uint8",          "int8",       "uint16",    "int16",
     "int32",          "int64",      "string",         "bool",       "float16",   "float64",
     "uint32",         "uint64",     "complex64",      "complex128", "bfloat16",  "float8e4m3fn",
     "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz", "uint4",      "int4",      "float4e2m1",
     "float8e8m0",     "uint2",      "int2",           "float6e2m3", "float6e3m2"});

}  // namespace

DType dtype_for(std::int64_t element_type, std::string_view owner) {
  if (element_type < 0 || element_type >= std::ssize(names)) {
    fail("{} has the unknown element type {}", owner, element_type);
  }
  if (const std::optional<DType> dtype = parse_dtype(names[element_type])) return *dtype;
  if (narrow_bits_of(element_type) > 0) return names[element_type].starts_with('u') ? UInt8 : Int8;
  fail("{} has the type {}, which texc does not support", owner, names[element_type]);
}

int narrow_bits_of(std::int64_t element_type) {
  if (element_type < 0 || element_type >= std::ssize(names)) return 0;
  return names[element_type].ends_with("int4") ? 4 : names[element_type].ends_with("int2") ? 2 : 0;
}

std::int64_t element_type_of(DType dtype) {
  return std::ranges::find(names, to_string(dtype)) - names.begin();
}

}  // namespace texc::onnx_io
