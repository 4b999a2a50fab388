// `texc bench` times nothing on the simulator, so its means of timing are tried here.

#include <gtest/gtest.h>

#include "cuda_runtime/handmade.h"
#include "measure/gpu.h"
#include "support/cuda.h"

namespace texc::test {
namespace {

using CudaTiming = CudaTest;

TEST_F(CudaTiming, MakesTheCallsThatItCounts) {
  const Kernel kernel = increment_kernel();
  const Array data = on_device({0});
  double made = 0;
  const auto call = [&] {
    kernel({data}, {data});
    ++made;
  };
  const measure::Timing timing = measure::time_gpu_calls(call, 0);
  EXPECT_EQ(on_host(data), Numbers{made});
  EXPECT_GE(timing.calls, 1);
  EXPECT_LT(timing.calls, made) << "the others warm up";
  EXPECT_LE(timing.min_ms, timing.median_ms);
}

TEST_F(CudaTiming, MeasuresOnlyACopy) {
  const measure::Limits limits =
      measure::measure_gpu_limits({.bytes_read = 1000, .bytes_written = 4});
  EXPECT_GT(limits.gbps, 0);
  EXPECT_FALSE(limits.gflops.has_value());
}

}  // namespace
}  // namespace texc::test
