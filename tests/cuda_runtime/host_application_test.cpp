// texc as a guest in a program that uses CUDA itself.

#include <gtest/gtest.h>

#include <thread>

#include "cuda_runtime/handmade.h"
#include "runtime/cuda/gpu.h"
#include "support/cuda.h"
#include "support/errors.h"

namespace texc::test {
namespace {

using runtime::cuda::Address;
using runtime::cuda::ContextHandle;
using runtime::cuda::ContextScope;
using runtime::cuda::driver;

ContextHandle primary_context(int device) {
  ContextHandle context = nullptr;
  driver().retain_primary_context(&context, device);
  return context;
}

ContextHandle current_context() {
  ContextHandle context = nullptr;
  driver().current_context(&context);
  return context;
}

/// One that does not wait for the default stream.
struct Stream {
  runtime::cuda::StreamHandle handle = nullptr;
  runtime::cuda::DriverCall<decltype(handle)> destroy{driver().library, "cuStreamDestroy_v2"};

  explicit Stream(int device) {
    const ContextScope scope(primary_context(device));
    call_driver("cuStreamCreate", &handle, 1U);
  }
  ~Stream() { destroy.clean_up(handle); }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
};

using CudaHost = CudaTest;

TEST_F(CudaHost, PassesItsOwnMemoryAndStream) {
  const Kernel kernel = increment_kernel();
  const ContextScope context(primary_context(0));
  const Stream stream(0);
  std::array<float, 2> numbers{1, 2};
  void* memory = nullptr;
  call_driver("cuMemAlloc_v2", &memory, sizeof numbers);
  const Address address = runtime::cuda::address_of(memory);
  const View data(memory, Float32, {2}, {}, Device::Cuda);

  driver().upload(address, numbers.data(), sizeof numbers, stream.handle);
  {
    const cuda::StreamScope scope(stream.handle);
    for (int i = 0; i < 10; ++i) kernel({data}, {data});
  }
  driver().download(numbers.data(), address, sizeof numbers, stream.handle);
  driver().wait_for_stream(stream.handle);
  driver().free(address);
  EXPECT_EQ(numbers, (std::array<float, 2>{11, 12}));
}

TEST_F(CudaHost, GetsNoContextThatItDidNotAskFor) {
  std::thread([] {
    EXPECT_EQ(on_host(increment_kernel().run({on_device({1})})[0]), Numbers{2});
    EXPECT_TRUE(refuses([] { cuda::allocate(UInt8, {std::int64_t{1} << 42}); }, {"out of memory"}));
    cuda::synchronize();
    EXPECT_EQ(current_context(), nullptr);
  }).join();
}

TEST_F(CudaHost, SharesAKernelAmongThreadsAndStreams) {
  Handmade handmade;
  const auto scratch = handmade.add_scratch();
  handmade.add(handmade.launch("increment", {Handmade::a, scratch}));
  handmade.add(handmade.launch("increment", {scratch, Handmade::b}));
  const Kernel kernel = handmade.kernel();
  std::vector<std::jthread> threads;
  for (int t = 0; t < 6; ++t) {
    threads.emplace_back([&kernel, t] {
      const Stream stream(0);
      const cuda::StreamScope scope(t % 2 == 0 ? stream.handle : nullptr);
      const Array data = on_device(Numbers(40 + t, t));
      for (int i = 0; i < 25; ++i) kernel({data}, {data});
      EXPECT_EQ(on_host(data), Numbers(40 + t, t + 50));
    });
  }
}

TEST_F(CudaHost, CannotChooseADeviceThatIsNotThere) {
  EXPECT_TRUE(refuses([] { const cuda::DeviceScope scope(99); }, {"no CUDA device 99"}));
  EXPECT_TRUE(refuses([] { const cuda::DeviceScope scope(-1); }, {"no CUDA device -1"}));
  EXPECT_TRUE(refuses([] { cuda::device_of(Array(Float32, {1})); }, {"on the CPU"}));
}

class TwoGpus : public CudaTest {
 protected:
  void SetUp() override {
    CudaTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    int count = 0;
    driver().device_count(&count);
    if (count < 2) GTEST_SKIP() << "there is only one device";
  }

  static Array on_second(const Numbers& numbers) {
    const cuda::DeviceScope scope(1);
    return on_device(numbers);
  }
};

TEST_F(TwoGpus, ACallFollowsItsArguments) {
  Handmade handmade;
  handmade.constants = {array_of(Float32, {1}, {10})};
  handmade.add(handmade.launch("increment", {2, Handmade::b}));
  const Kernel kernel = handmade.kernel();
  const ContextScope scope(primary_context(0));
  for (const int device : {1, 0, 1}) {
    const Array result = kernel.run({device == 1 ? on_second({0}) : on_device({0})})[0];
    EXPECT_EQ(cuda::device_of(result), device);
    EXPECT_EQ(on_host(result), Numbers{11});
    EXPECT_EQ(current_context(), primary_context(0));
  }
}

TEST_F(TwoGpus, AreNotMixed) {
  const Kernel kernel = increment_kernel();
  const Array first = on_device({1});
  const Array second = on_second({1});
  EXPECT_TRUE(
      refuses([&] { kernel({first}, {second}); }, {"B is on CUDA device 1, but A is on device 0"}));
  const Stream stream(1);
  const cuda::StreamScope scope(stream.handle);
  EXPECT_TRUE(refuses([&] { kernel.run({first}); }, {"stream belongs to device 1"}));
}

TEST_F(TwoGpus, TheDefaultFollowsScopesAndTheHost) {
  const auto default_device = [] { return cuda::device_of(cuda::allocate(Float32, {0})); };
  const Stream stream(0);
  EXPECT_EQ(default_device(), 0);
  const ContextScope host(primary_context(1));
  EXPECT_EQ(default_device(), 1);
  {
    const cuda::StreamScope streaming(stream.handle);
    EXPECT_EQ(default_device(), 0);
    const cuda::DeviceScope chosen(1);
    EXPECT_EQ(default_device(), 1);
  }
  EXPECT_EQ(default_device(), 1);
}

}  // namespace
}  // namespace texc::test
