#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "cuda_runtime/handmade.h"
#include "support/cuda.h"
#include "support/errors.h"

namespace texc::test {
namespace {

using Op = runtime::Term::Op;
using runtime::cuda::Launch;

class CudaSteps : public CudaTest {
 protected:
  static constexpr auto a = Handmade::a;
  static constexpr auto b = Handmade::b;
  static constexpr auto n = Handmade::n;

  static Numbers result(const Kernel& kernel, const Numbers& input) {
    return on_host(kernel.run({on_device(input)})[0]);
  }
};

TEST_F(CudaSteps, LaunchOverSeveralBlocks) {
  Numbers input(100);
  Numbers expected(100);
  std::iota(input.begin(), input.end(), 0);
  std::iota(expected.begin(), expected.end(), 1);
  EXPECT_EQ(result(increment_kernel(), input), expected);
}

TEST_F(CudaSteps, SkipAnEmptyGrid) { EXPECT_EQ(result(increment_kernel(), {}), Numbers{}); }

TEST_F(CudaSteps, PassDataThroughScratchMemory) {
  Handmade handmade;
  const auto first = handmade.add_scratch();
  handmade.add(handmade.launch("increment", {a, first}));
  const auto second = handmade.add_scratch();
  handmade.add(handmade.launch("increment", {first, second}));
  handmade.add(runtime::cuda::Release{first});
  const auto third = handmade.add_scratch();
  handmade.add(handmade.launch("increment", {second, third}));
  handmade.add(handmade.launch("increment", {third, b}));
  const Kernel kernel = handmade.kernel();
  EXPECT_EQ(result(kernel, {1, 2}), (Numbers{5, 6}));
  EXPECT_EQ(result(kernel, Numbers(70, 3)), Numbers(70, 7));
}

TEST_F(CudaSteps, ReadConstants) {
  Handmade handmade;
  handmade.constants = {Array(Int8, {0}), array_of(Float32, {2}, {10, 20})};
  handmade.add(handmade.launch("increment", {3, b}));
  const Kernel kernel = handmade.kernel();
  EXPECT_EQ(result(kernel, {0, 0}), (Numbers{11, 21}));
  handmade.constants[1].values<float>()[0] = -5;
  EXPECT_EQ(result(kernel, {0, 0}), (Numbers{11, 21})) << "they are uploaded only once";
}

TEST_F(CudaSteps, RunOnlyWhereTheirConditionHolds) {
  Handmade handmade;
  handmade.add(handmade.launch("increment", {a, b}));
  const auto is_long = handmade.apply(Op::Less, handmade.constant(2), n);
  handmade.add_when(is_long, handmade.launch("increment", {b, b}));
  const Kernel kernel = handmade.kernel();
  EXPECT_EQ(result(kernel, {0, 0}), (Numbers{1, 1}));
  EXPECT_EQ(result(kernel, {0, 0, 0}), (Numbers{2, 2, 2}));
}

TEST_F(CudaSteps, CheckConditionsOnSizes) {
  Handmade handmade;
  handmade.add(runtime::Signature::Condition{
      handmade.apply(Op::Less, n, handmade.constant(3)), "{} rows are too many", {n}});
  handmade.add(handmade.launch("increment", {a, b}));
  const Kernel kernel = handmade.kernel();
  EXPECT_EQ(result(kernel, {0, 0}), (Numbers{1, 1}));
  EXPECT_TRUE(refuses([&] { result(kernel, {0, 0, 0}); }, {"3 rows are too many"}));
}

TEST_F(CudaSteps, ClampAGridToTheDevice) {
  Handmade handmade(R"(KERNEL rows(float* y, long long n) {
    if (blockIdx.y == 0) y[0] = gridDim.y;
  })");
  Launch launch = handmade.launch("rows", {b});
  launch.grid[1] = handmade.constant(std::int64_t{1} << 32);
  launch.block = {1, 1, 1};
  handmade.add(launch);
  EXPECT_EQ(result(handmade.kernel(), {0}), Numbers{65535});
}

TEST_F(CudaSteps, AskForLargeSharedMemory) {
  Handmade handmade(R"(KERNEL reverse(const float* x, float* y, long long n) {
    extern __shared__ float shared[];
    EACH(i) shared[16383 - i] = x[i];
    __syncthreads();
    EACH(i) y[i] = shared[16384 - n + i];
  })");
  Launch launch = handmade.launch("reverse", {a, b});
  launch.shared_bytes = 64 << 10;
  handmade.add(launch);
  EXPECT_EQ(result(handmade.kernel(), {1, 2, 3}), (Numbers{3, 2, 1}));

  launch.shared_bytes = 1 << 20;
  handmade.add(launch);
  EXPECT_TRUE(refuses([&] { result(handmade.kernel(), {1}); }, {"1048576 bytes of shared memory"}));
}

TEST_F(CudaSteps, ReportAnOverflowOnlyWhereItMatters) {
  Handmade handmade;
  handmade.program.scratch_buffers = 1;
  const auto huge = handmade.apply(Op::Mul, n, handmade.constant(std::int64_t{1} << 62));
  const auto is_three = handmade.apply(Op::Equal, n, handmade.constant(3));
  handmade.add_when(is_three, runtime::cuda::Allocate{2, handmade.apply(Op::Add, huge, n)});
  handmade.add(handmade.launch("increment", {a, b}));
  const Kernel kernel = handmade.kernel();
  EXPECT_EQ(result(kernel, {0, 0}), (Numbers{1, 1}));
  EXPECT_TRUE(refuses([&] { result(kernel, {0, 0, 0}); }, {"overflows", "n is 3"}));
}

TEST_F(CudaSteps, RecoverFromRunningOutOfMemory) {
  Handmade handmade;
  handmade.program.scratch_buffers = 1;
  handmade.add(runtime::cuda::Allocate{2, handmade.constant(std::int64_t{1} << 42)});
  EXPECT_TRUE(refuses([&] { result(handmade.kernel(), {0}); }, {"out of memory", "CUDA device"}));
  EXPECT_EQ(result(increment_kernel(), {0}), Numbers{1});
}

TEST_F(CudaSteps, CallTheHostBetweenLaunches) {
  Handmade handmade;
  const auto reverse = [](List<View> inputs, List<View> outputs) {
    const auto* from = static_cast<const float*>(inputs[0].data());
    if (from[0] < 0) throw Error("the host dislikes this");
    std::reverse_copy(from, from + inputs[0].size(), static_cast<float*>(outputs[0].data()));
  };
  handmade.host_calls = {{reverse, {{Float32, 1}}, {{Float32, 1}}}};
  const auto before = handmade.add_scratch();
  const auto after = handmade.add_scratch();
  handmade.add(handmade.launch("increment", {a, before}));
  handmade.add(runtime::cuda::CallHost{0, {before, after}, {n, n}});
  handmade.add(handmade.launch("increment", {after, b}));
  const Kernel kernel = handmade.kernel();
  EXPECT_TRUE(refuses([&] { result(kernel, {-7}); }, {"the host dislikes this"}));
  EXPECT_EQ(result(kernel, {1, 2, 3}), (Numbers{5, 4, 3}));
}

TEST_F(CudaSteps, NeedADeviceThatIsNewEnough) {
  Handmade handmade;
  handmade.architecture = 990;
  EXPECT_TRUE(refuses([&] { result(handmade.kernel(), {0}); }, {"compiled for sm_990, but"}));
}

}  // namespace
}  // namespace texc::test
