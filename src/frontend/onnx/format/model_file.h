#pragma once

#include <cstddef>
#include <string>

#include "frontend/onnx/format/model.h"

namespace texc::onnx_io {

/// The longest message that protocol buffers' readers accept.
inline constexpr std::size_t max_model_bytes = (std::size_t{1} << 31) - 1;

/// Writes the model, or nothing. If it is longer than `limit`, its weights go to `path` + ".data".
void write_model(const std::string& path, Model model, std::size_t limit = max_model_bytes);

}  // namespace texc::onnx_io
