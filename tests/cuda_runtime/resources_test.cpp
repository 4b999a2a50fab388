// What only the simulator can tell: which memory is held, and what has yet to run.

#include <gtest/gtest.h>

#include "cuda_runtime/handmade.h"
#include "simulator/interface.h"
#include "support/cuda.h"
#include "support/errors.h"

namespace texc::test {
namespace {

class CudaResources : public CudaTest {
 protected:
  void SetUp() override {
    CudaTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    if (!on_simulator()) GTEST_SKIP() << "this needs the simulator";
    cuda::synchronize();
    before_ = count("texc_sim_live_allocations");
  }

  static std::uint64_t count(const char* what) {
    return runtime::cuda::driver().library.find<decltype(texc_sim_live_allocations)>(what)();
  }
  std::uint64_t new_allocations() const { return count("texc_sim_live_allocations") - before_; }

  /// B = A + 2, with scratch memory and a constant, for at most three elements.
  static Kernel two_steps() {
    Handmade handmade;
    handmade.constants = {array_of(Float32, {1}, {0})};
    const auto scratch = handmade.add_scratch();
    handmade.add(handmade.launch("increment", {Handmade::a, scratch}));
    handmade.add(runtime::Signature::Condition{
        handmade.apply(runtime::Term::Op::Less, Handmade::n, handmade.constant(4)), "too long"});
    handmade.add(handmade.launch("increment", {scratch, Handmade::b}));
    return handmade.kernel();
  }

 private:
  std::uint64_t before_ = 0;
};

TEST_F(CudaResources, WarmCallsWaitForNothing) {
  const Kernel kernel = two_steps();
  const Array input = on_device({1, 2, 3});
  const View strided = part_of(input, 0, {2}, {2});
  kernel.run({strided});
  cuda::synchronize();
  for (int i = 0; i < 10; ++i) kernel.run({strided});
  EXPECT_GE(count("texc_sim_pending_operations"), 30) << "a copy and two launches a call";
}

TEST_F(CudaResources, NothingLeaks) {
  {
    const Kernel kernel = two_steps();
    const Array data = on_device({1, 2, 3, 4, 5});
    kernel({part_of(data, 1, {2})}, {part_of(data, 3, {2})});
    EXPECT_TRUE(refuses([&] { kernel.run({part_of(data, 1, {4})}); }, {"too long"}));
    EXPECT_EQ(on_host(data), (Numbers{1, 2, 3, 4, 5}));
    EXPECT_GT(new_allocations(), 0);
  }
  cuda::synchronize();
  EXPECT_EQ(new_allocations(), 0);
}

TEST_F(CudaResources, DroppedArraysAreFreedWithoutASynchronisation) {
  for (int i = 0; i < 10; ++i) cuda::allocate(UInt8, {64 << 20});
  EXPECT_LT(new_allocations(), 4);
  for (int i = 0; i < 3000; ++i) cuda::allocate(UInt8, {1});
  EXPECT_LT(new_allocations(), 1024);
}

TEST_F(CudaResources, DroppedArraysMakeRoomForNewOnes) {
  const auto set = runtime::cuda::driver().library.find<decltype(texc_sim_set)>("texc_sim_set");
  ASSERT_EQ(set("TEXC_SIM_MEMORY", "3000000"), 0);
  EXPECT_NO_THROW(for (int i = 0; i < 5; ++i) cuda::allocate(UInt8, {2'000'000}));
  set("TEXC_SIM_MEMORY", nullptr);
}

}  // namespace
}  // namespace texc::test
