#include "measure/gpu.h"

#include <algorithm>

#include "runtime/cuda/timing.h"
#include "texc/cuda.h"

namespace texc::measure {
namespace {

/// A batch starts on an idle device, which waits some 10 us for its first launch.
constexpr double min_batch_ms = 2;
constexpr double copy_seconds = 0.1;

}  // namespace

bool gpu_is_simulated() { return cuda::device_name().find("simulator") != std::string::npos; }

Timing time_gpu_calls(const std::function<void()>& call, double seconds) {
  const Timing timing = time_calls(call, seconds, {runtime::cuda::milliseconds_of, min_batch_ms});
  cuda::synchronize();
  return timing;
}

Limits measure_gpu_limits(const Work& work) {
  // Whole lines, so that the copy has no slow tail.
  constexpr std::int64_t line = 128;
  const std::int64_t lines =
      std::max<std::int64_t>(static_cast<std::int64_t>(work.bytes()) / 2 / line, 1);
  const Array source = cuda::allocate(UInt8, {lines, line});
  const Array target = cuda::allocate(UInt8, {lines, line});
  const Timing timing = time_gpu_calls([&] { cuda::copy(source, target); }, copy_seconds);
  return {.gbps = 2 * static_cast<double>(source.size()) / timing.median_ms / 1e6};
}

}  // namespace texc::measure
