#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "runtime/cuda/program.h"

namespace texc::codegen::cuda {

/// By a device function's name, whether it writes each of its buffers. Any other may write all.
using WrittenBuffers = std::unordered_map<std::string, std::vector<bool>>;

/// Moves the launches that only rearrange constants to the program's setup, with their results.
void find_setup(runtime::cuda::Program& program, const std::vector<double>& constant_bytes,
                const WrittenBuffers& written);

}  // namespace texc::codegen::cuda
