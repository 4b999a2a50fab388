#pragma once

#include <optional>

#include "bench/work.h"

namespace texc::bench {

/// What plain loops reach on this machine.
struct Limits {
  /// Fused multiply-adds on the widest vectors, with no loads. It is not measured on a GPU.
  std::optional<double> gflops;
  /// Streaming through as many bytes as the work reads and writes.
  double gbps = 0;
};

/// Takes about a third of a second.
Limits measure_limits(const Work& work, int threads);

}  // namespace texc::bench
