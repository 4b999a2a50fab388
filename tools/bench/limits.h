#pragma once

#include "bench/work.h"

namespace texc::bench {

/// What plain loops reach on this machine.
struct Limits {
  double gflops = 0;  ///< Fused multiply-adds on the widest vectors, with no loads.
  double gbps = 0;    ///< Streaming through as many bytes as the work reads and writes.
};

/// Takes about a third of a second.
Limits measure_limits(const Work& work, int threads);

}  // namespace texc::bench
