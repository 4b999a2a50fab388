#pragma once

#include <optional>

#include "measure/work.h"

namespace texc::measure {

/// What plain loops reach on this machine.
struct Limits {
  /// Fused multiply-adds on the widest vectors, with no loads. It is not measured on a GPU.
  std::optional<double> gflops;
  /// Streaming through as many bytes as the work reads and writes.
  double gbps = 0;
};

/// Takes about a third of a second.
Limits measure_limits(const Work& work, int threads);

/// Its parts: the arithmetic in `float32`, and the bandwidth as the best of some `rounds` of 10 ms.
double peak_gflops(int threads);
double peak_gbps(const Work& work, int threads, int rounds);

/// A vector holds half as many `float64` as `float32`.
inline double for_type_of(const Work& work, double float32_gflops) {
  return work.mostly_float64 ? float32_gflops / 2 : float32_gflops;
}

}  // namespace texc::measure
