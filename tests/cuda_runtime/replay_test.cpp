// Calls that the runtime turns into a CUDA graph by itself.

#include <fmt/core.h>

#include "runtime/cuda/driver.h"
#include "runtime/cuda/gpu.h"
#include "support/errors.h"
#include "support/expected.h"
#include "support/simulator.h"
#include "texc/cuda.h"
#include "texc/program.h"

namespace texc::test {
namespace {

class CudaReplay : public SimulatorTest {
 protected:
  /// Ten layers after a lookup, each a launch, and one of them a scan that blocks share.
  static Program model() {
    std::string text =
        "placeholder X: int32[n]\nplaceholder at: int32[n]\ncompute T0[i: n] = X[at[i]]\n";
    for (int i = 1; i <= 10; ++i)
      text += fmt::format("scan T{}[i: n] = sum(T{}[n - 1 - i], axis=i)\n", i, i - 1);
    return parse_program(text + "output T10\n");
  }

  static std::vector<Array> arguments(std::int64_t n, const char* x, const char* at = "1") {
    return {cuda::to_device(make_array(Int32, {n}, x)), cuda::to_device(make_array(Int32, {n}, at)),
            cuda::allocate(Int32, {n})};
  }

  /// Returns how many graphs the call has launched.
  std::uint64_t call(const Kernel& kernel, const std::vector<Array>& arrays) const {
    const texc_sim_counters counters = count([&] { kernel({arrays[0], arrays[1]}, {arrays[2]}); });
    const Array expected = interpret(program.inputs, program.outputs,
                                     {cuda::to_host(arrays[0]), cuda::to_host(arrays[1])})[0];
    EXPECT_TRUE(arrays_agree(cuda::to_host(arrays[2]), expected));
    return counters.graph_launches;
  }

  /// It waits as a host's own code would, and so leaves failed checks unreported.
  static std::size_t live_allocations() {
    runtime::cuda::Gpu::at(0).wait();
    return runtime::cuda::driver().library.find<decltype(texc_sim_live_allocations)>(
        "texc_sim_live_allocations")();
  }

  const Program program = model();
};

TEST_F(CudaReplay, StartsAtTheThirdLikeCallAndSeesNewData) {
  const Kernel kernel = build(program.inputs, program.outputs, {.target = Device::Cuda});
  const std::vector<Array> first = arguments(5000, "1");
  const std::vector<Array> second = arguments(9, "2");
  for (const std::uint64_t graphs : {0, 0, 1, 1}) {
    EXPECT_EQ(call(kernel, first), graphs);
    EXPECT_EQ(call(kernel, second), graphs);
  }
  cuda::copy(make_array(Int32, {5000}, "7"), first[0]);
  EXPECT_EQ(call(kernel, first), 1);

  cuda::copy(make_array(Int32, {5000}, "5000"), first[1]);
  EXPECT_TRUE(refuses(
      [&] {
        kernel({first[0], first[1]}, {first[2]});
        cuda::synchronize();
      },
      {"5000"}));
}

TEST_F(CudaReplay, KeepsFewGraphsAndFreesThem) {
  const Kernel kernel = build(program.inputs, program.outputs, {.target = Device::Cuda});
  std::vector<std::size_t> counts;
  for (int round = 0; round < 8; ++round) {
    {
      const std::vector<Array> arrays = arguments(9, "2");
      for (int i = 0; i < 3; ++i) call(kernel, arrays);
    }
    cuda::synchronize();
    counts.push_back(live_allocations());
  }
  EXPECT_GT(counts[3], counts[0]);
  EXPECT_EQ(counts[7], counts[3]);
}

TEST_F(CudaReplay, DroppedGraphsLeaveNothingIfTheHostNeverAsksForFaults) {
  const Kernel kernel = build(program.inputs, program.outputs, {.target = Device::Cuda});
  std::vector<std::vector<Array>> rounds(8);
  for (std::vector<Array>& arrays : rounds) arrays = arguments(9, "2");
  std::vector<std::size_t> counts;
  for (const std::vector<Array>& arrays : rounds) {
    for (int i = 0; i < 3; ++i) kernel({arrays[0], arrays[1]}, {arrays[2]});
    counts.push_back(live_allocations());
  }
  EXPECT_GT(counts[3], counts[0]);
  EXPECT_EQ(counts[7], counts[3]);
  cuda::synchronize();
}

}  // namespace
}  // namespace texc::test
