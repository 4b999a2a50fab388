// Devices, contexts and memory.

#include <bit>
#include <thread>

#include "simulator/harness.h"

namespace texc::sim {
namespace {

using enum Result;
using SimulatedDriver = DriverTest;

int attribute(DeviceAttribute which) {
  int value = -1;
  check(cuDeviceGetAttribute(&value, which, 0));
  return value;
}

TEST_F(SimulatedDriver, SaysThatItIsNoGpu) {
  std::array<char, 64> name{};
  check(cuDeviceGetName(name.data(), name.size(), 1));
  EXPECT_STREQ(name.data(), "texc simulator of sm_80 (not a GPU)");
  EXPECT_TRUE(
      reports(cuDeviceGetName(name.data(), name.size(), 2), InvalidDevice, {"no device 2"}));
}

TEST_F(SimulatedDriver, HasTheLimitsOfItsArchitecture) {
  EXPECT_EQ(attribute(DeviceAttribute::MaxSharedMemoryPerBlockOptin), 166912);
  set("TEXC_SIM_ARCH", "sm_75");
  EXPECT_EQ(attribute(DeviceAttribute::MaxSharedMemoryPerBlockOptin), 65536);
  EXPECT_EQ(attribute(DeviceAttribute::ComputeCapabilityMinor), 5);
  EXPECT_EQ(attribute(DeviceAttribute::MaxGridDimY), 65535);
  set("TEXC_SIM_MAX_GRID", "9,3,2");
  EXPECT_EQ(attribute(DeviceAttribute::MaxGridDimY), 3);
}

TEST_F(SimulatedDriver, RefusesBadSettings) {
  const auto try_to_set = [](const char* name, const char* value) {
    return static_cast<Result>(texc_sim_set(name, value));
  };
  EXPECT_TRUE(reports(try_to_set("TEXC_SIM_ARCH", "sm_35"), InvalidValue, {"sm_35", "sm_75"}));
  EXPECT_TRUE(reports(try_to_set("TEXC_SIM_MAX_GRID", "4,0,1"), InvalidValue, {"positive"}));
  EXPECT_TRUE(reports(try_to_set("TEXC_SIM_COLOUR", "red"), InvalidValue, {"TEXC_SIM_COLOUR"}));
  EXPECT_EQ(attribute(DeviceAttribute::MaxGridDimX), 0x7fffffff);
  set("TEXC_SIM_DEVICES", "0");
  EXPECT_EQ(cuInit(0), NoDevice);
  set("TEXC_SIM_DEVICES", "2");
}

TEST_F(SimulatedDriver, GivesEachThreadAStackOfContexts) {
  Context* second = nullptr;
  check(cuDevicePrimaryCtxRetain(&second, 1));
  check(cuCtxPushCurrent_v2(second));
  int device = -1;
  check(cuCtxGetDevice(&device));
  EXPECT_EQ(device, 1);
  std::thread([] {
    DevicePointer address = 0;
    EXPECT_TRUE(reports(cuMemAlloc_v2(&address, 4), InvalidContext, {"no current context"}));
  }).join();

  Context* seen = nullptr;
  check(cuCtxPopCurrent_v2(&seen));
  EXPECT_EQ(seen, second);
  check(cuCtxGetCurrent(&seen));
  EXPECT_EQ(seen, context);
  check(cuDevicePrimaryCtxRelease_v2(1));
}

TEST_F(SimulatedDriver, DestroysWhatAContextOwns) {
  const auto before = texc_sim_live_allocations();
  Context* own = nullptr;
  check(cuCtxCreate_v2(&own, 0, 1));
  Stream* stream = nullptr;
  check(cuStreamCreate(&stream, 0));
  const Buffer<int> buffer(4);
  EXPECT_EQ(texc_sim_live_allocations(), before + 1);
  check(cuCtxDestroy_v2(own));
  EXPECT_EQ(texc_sim_live_allocations(), before);
  EXPECT_TRUE(reports(cuStreamSynchronize(stream), InvalidHandle, {"destroyed"}));
}

TEST_F(SimulatedDriver, KeepsDeviceMemoryFromTheHost) {
  const Buffer<int> buffer(1, 7);
  EXPECT_DEATH(static_cast<void>(*std::bit_cast<volatile int*>(buffer.address)), "");
}

TEST_F(SimulatedDriver, CopiesAndFills) {
  const Buffer<int> from(ascending(40));
  const Buffer<int> to(40);
  check(cuMemsetD32_v2(to.address, 9, 3));
  check(cuMemsetD8_v2(to.address + 12, 1, 4));
  check(cuMemcpyDtoD_v2(to.address + 20, from.address + 4, 140));
  const std::vector<int> values = to.read();
  EXPECT_EQ(std::vector(values.begin(), values.begin() + 7),
            (std::vector{9, 9, 9, 0x01010101, 0x7b7b7b7b, 1, 2}));
  EXPECT_EQ(values.back(), 35);
}

TEST_F(SimulatedDriver, RefusesBadCopiesAndFrees) {
  const Buffer<int> buffer(4);
  std::array<int, 5> host{};
  EXPECT_TRUE(reports(cuMemcpyHtoD_v2(buffer.address, host.data(), 20), InvalidValue,
                      {"out-of-range", "16 bytes"}));
  EXPECT_TRUE(reports(cuMemcpyDtoH_v2(host.data(), std::bit_cast<DevicePointer>(host.data()), 4),
                      InvalidValue, {"not device memory"}));
  EXPECT_TRUE(
      reports(cuMemcpyDtoD_v2(buffer.address, buffer.address + 4, 8), InvalidValue, {"overlap"}));
  EXPECT_TRUE(reports(cuMemsetD32_v2(buffer.address + 2, 0, 1), InvalidValue, {"misaligned"}));
  EXPECT_TRUE(reports(cuMemFree_v2(buffer.address + 4), InvalidValue, {"offset 4"}));
  check(cuMemFree_v2(buffer.address));
  EXPECT_TRUE(reports(cuMemFree_v2(buffer.address), InvalidValue, {"has been freed"}));
}

TEST_F(SimulatedDriver, RunsOutOfMemory) {
  set("TEXC_SIM_MEMORY", "1000");
  const Buffer<char> first(600);
  DevicePointer second = 0;
  EXPECT_TRUE(reports(cuMemAlloc_v2(&second, 600), OutOfMemory, {"400 bytes left"}));
  check(cuMemFree_v2(first.address));
  EXPECT_EQ(cuMemAlloc_v2(&second, 600), Success);
}

TEST_F(SimulatedDriver, DescribesPointers) {
  const Buffer<int> buffer(4);
  void* pinned = nullptr;
  check(cuMemAllocHost_v2(&pinned, 8));
  MemoryType type = MemoryType::Unknown;
  DevicePointer start = 0;
  std::array attributes = {PointerAttribute::MemoryType, PointerAttribute::RangeStartAddr};
  std::array<void*, 2> values = {&type, &start};

  check(cuPointerGetAttributes(2, attributes.data(), values.data(), buffer.address + 5));
  EXPECT_EQ(type, MemoryType::Device);
  EXPECT_EQ(start, buffer.address);
  check(cuPointerGetAttributes(2, attributes.data(), values.data(),
                               std::bit_cast<DevicePointer>(pinned)));
  EXPECT_EQ(type, MemoryType::Host);
  const auto pageable = std::bit_cast<DevicePointer>(&start);
  check(cuPointerGetAttributes(2, attributes.data(), values.data(), pageable));
  EXPECT_EQ(type, MemoryType::Unknown);
  EXPECT_EQ(cuPointerGetAttribute(&type, PointerAttribute::MemoryType, pageable), InvalidValue);
}

TEST_F(SimulatedDriver, CanLackPools) {
  set("TEXC_SIM_POOLS", "off");
  EXPECT_EQ(attribute(DeviceAttribute::MemoryPoolsSupported), 0);
  DevicePointer address = 0;
  EXPECT_TRUE(reports(cuMemAllocAsync(&address, 4, nullptr), NotSupported, {"no memory pools"}));
}

}  // namespace
}  // namespace texc::sim
