#include <gtest/gtest.h>

#include <thread>

#include "cuda_runtime/handmade.h"
#include "runtime/cuda/timing.h"
#include "support/cuda.h"
#include "support/errors.h"

namespace texc::test {
namespace {

/// B = A, which must not be negative.
Handmade checked_copy() {
  Handmade handmade(R"(KERNEL check(const float* x, float* y, long long n, Fault* fault) {
    EACH(i) {
      y[i] = x[i];
      if (x[i] >= 0 || atomicCAS(&fault->claimed, 0, 1) != 0) continue;
      fault->message = 1;
      fault->values[0] = i;
      fault->values[1] = x[i];
    }
  })");
  handmade.program.messages = {"unused", "A[{}] is {}"};
  runtime::cuda::Launch launch = handmade.launch("check", {Handmade::a, Handmade::b});
  launch.can_fail = true;
  handmade.add(launch);
  return handmade;
}

using CudaFaults = CudaTest;

TEST_F(CudaFaults, AreThrownOnceAtTheNextSynchronisation) {
  const Kernel kernel = checked_copy().kernel();
  kernel.run({on_device({1, -5})});
  kernel.run({on_device({-9, 2})});
  EXPECT_EQ(error_of(cuda::synchronize), "A[1] is -5");
  EXPECT_EQ(error_of(cuda::synchronize), "no error");
  EXPECT_EQ(on_host(kernel.run({on_device({1, 2})})[0]), (Numbers{1, 2}));
}

TEST_F(CudaFaults, AreThrownByACopyToTheHost) {
  const Array result = checked_copy().kernel().run({on_device({-3})})[0];
  const Array later = increment_kernel().run({result})[0];
  EXPECT_EQ(error_of([&] { cuda::to_host(later); }), "A[0] is -3");
}

TEST_F(CudaFaults, StopACallBeforeItsExternStage) {
  Handmade handmade = checked_copy();
  bool called = false;
  handmade.host_calls = {{[&](List<View>, List<View>) { called = true; }, {{Float32, 1}}, {}}};
  handmade.add(runtime::cuda::CallHost{0, {Handmade::b}, {Handmade::n}});
  EXPECT_EQ(error_of([&] { handmade.kernel().run({on_device({-1})}); }), "A[0] is -1");
  EXPECT_FALSE(called);
}

TEST_F(CudaFaults, OutliveTheirStream) {
  const Array input = on_device({-2});
  const Kernel kernel = checked_copy().kernel();
  void* stream = nullptr;
  runtime::cuda::milliseconds_of([&] { call_driver("cuStreamCreate", &stream, 1U); });
  {
    const cuda::StreamScope scope(stream);
    kernel.run({input});
  }
  call_driver("cuStreamDestroy_v2", stream);
  EXPECT_EQ(error_of([&] { cuda::to_host(input); }), "A[0] is -2");
}

TEST_F(CudaFaults, OutliveTheirThread) {
  const Kernel kernel = checked_copy().kernel();
  std::thread([&] { kernel.run({on_device({-4})}); }).join();
  EXPECT_EQ(error_of(cuda::synchronize), "A[0] is -4");
}

TEST_F(CudaFaults, GoToTheThreadThatMadeTheCall) {
  const Kernel kernel = checked_copy().kernel();
  std::vector<std::jthread> threads;
  for (int t = 1; t <= 6; ++t) {
    threads.emplace_back([&kernel, t] {
      for (int round = 0; round < 30; ++round) {
        const double value = (round + t) % 3 == 0 ? -t : t;
        const Array result = kernel.run({part_of(on_device({0, value}), 1, {1})})[0];
        std::this_thread::yield();
        EXPECT_EQ(error_of([&] { EXPECT_EQ(on_host(result), Numbers{value}); }),
                  value < 0 ? fmt::format("A[0] is {}", -t) : "no error");
      }
    });
  }
}

}  // namespace
}  // namespace texc::test
