#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "runtime/cuda/program.h"

namespace texc::codegen::cuda {

/// By a device function's name, whether it writes each of its buffers. Any other may write all.
using WrittenBuffers = std::unordered_map<std::string, std::vector<bool>>;

/// Moves the launches that only pack constants to the program's setup, which runs in the first call
/// alone. Their results are then kept between calls.
void find_setup(runtime::cuda::Program& program, const std::vector<double>& constant_bytes,
                const WrittenBuffers& written);

}  // namespace texc::codegen::cuda
