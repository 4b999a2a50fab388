#pragma once

// Valid files of each format, made from the project's own programs and operators.

#include <string>
#include <string_view>
#include <vector>

#include "texc/view.h"

namespace texc::test {

/// The first line of a `.te` sample that is to be lowered for a GPU.
inline constexpr std::string_view for_gpu = "#gpu\n";

std::vector<std::string> text_samples();
std::vector<std::string> npy_samples();
std::vector<std::string> npz_samples();
std::vector<std::string> safetensors_samples();
std::vector<std::string> onnx_tensor_samples();
std::vector<std::string> onnx_samples();

/// One whole file, and then encoded programs without their arrays, which are these.
std::vector<std::string> saved_samples();
const std::vector<Array>& arrays_of_saved_samples();

}  // namespace texc::test
