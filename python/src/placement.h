#pragma once

#include <cstdint>
#include <optional>

#include "bindings.h"
#include "texc/cuda.h"
#include "texc/host.h"

namespace texc::python {

/// Where the library of a call's arrays does its own work.
struct Placement {
  std::optional<int> gpu;
  std::uintptr_t stream = 0;  ///< A `cudaStream_t`, or 0.
  int threads = 0;            ///< How many of PyTorch's threads to share, or 0 for texc's own.
  bool asserts = false;       ///< Whether a bad index on a GPU is a device assertion.
};

/// While one lives, this thread has let go of the GIL, and texc works in that place.
class Placed {
 public:
  explicit Placed(const Placement& placement);

 private:
  nb::gil_scoped_release unlocked_;
  std::optional<cuda::StreamScope> stream_;
  std::optional<cuda::DeviceScope> device_;
  std::optional<cuda::CallScope> options_;
  std::optional<ParallelScope> threads_;
  std::optional<ThreadLimitScope> limit_;
};

}  // namespace texc::python
