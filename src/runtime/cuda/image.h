#pragma once

#include <string>

#include "runtime/cuda/driver.h"

namespace texc::runtime::cuda {

class Gpu;

/// The oldest that CUDA 13 compiles for.
inline constexpr int oldest_architecture = 75;

/// Compiled device code. It is plain data, so that it can be stored.
struct Image {
  int architecture = 0;  ///< 86 for sm_86.
  std::string ptx;       ///< For that architecture and every later one.
  std::string cubin;     ///< For that generation alone; may be empty.
};

/// Loads the CUBIN or, where the driver refuses that, the PTX. The context of `gpu` is current.
ModuleHandle load(const Image& image, const Gpu& gpu);

}  // namespace texc::runtime::cuda
