#pragma once

#include <strings.h>

#include <string>

namespace texc {

/// Whether the name ends in `ending`, such as ".te", in either case.
inline bool has_ending(const std::string& path, const char* ending) {
  const std::size_t dot = path.rfind('.');
  return dot != std::string::npos && strcasecmp(path.c_str() + dot, ending) == 0;
}

inline bool is_onnx_file(const std::string& path) { return has_ending(path, ".onnx"); }

}  // namespace texc
