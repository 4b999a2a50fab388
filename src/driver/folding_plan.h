#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "texc/view.h"

namespace texc::driver {

/// How a kernel's constants, such as packed weights, are made from its program's. It is plain data,
/// so stored code holds this and none of their values.
struct FoldingPlan {
  struct Step {
    std::size_t object;
    std::vector<std::size_t> buffers;
  };

  std::vector<std::string> objects;  ///< Each is a kernel for the CPU.
  std::vector<std::int64_t> bytes;   ///< Of each buffer. The program's constants come first.
  std::vector<Step> steps;
  std::vector<std::size_t> kept;  ///< The buffers that are the kernel's constants.
  std::size_t size_count = 0;     ///< The kernels take this many sizes, and read none.

  /// Gives the values of `kept`. Each array is dropped as soon as it is no longer needed.
  std::vector<Array> run(std::vector<Array> given, int threads) const;
};

}  // namespace texc::driver
