#pragma once

// Compiles CUDA C with NVRTC. That needs no GPU. Where NVRTC is missing, these functions throw an
// `Error` that says how to get it.

#include <string>
#include <vector>

#include "runtime/cuda/image.h"

namespace texc::codegen::cuda {

/// What the assembler reports of a device function.
struct Usage {
  std::string function;
  int registers = 0;
  int spilled_bytes = 0;  ///< Stored to local memory for lack of registers.
  int stack_bytes = 0;    ///< All its local memory: those, and arrays that are indexed at run time.
};

struct Compiled {
  runtime::cuda::Image image;
  std::vector<Usage> functions;
};

/// Such as "13.0".
std::string nvrtc_version();

/// Arithmetic follows IEEE 754, denormals included, and only the source's own `fma` is fused. For
/// an architecture that is newer than NVRTC, there is only PTX, which the driver compiles.
Compiled compile(const std::string& source, int architecture);

}  // namespace texc::codegen::cuda
