#pragma once

#include <strings.h>

#include <string>

namespace texc {

/// Whether the name ends in ".onnx", in either case.
inline bool is_onnx_file(const std::string& path) {
  const std::size_t dot = path.rfind('.');
  return dot != std::string::npos && strcasecmp(path.c_str() + dot, ".onnx") == 0;
}

}  // namespace texc
