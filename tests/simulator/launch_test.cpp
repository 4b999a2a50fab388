// Loading modules, and launching their kernels.

#include <bit>

#include "simulator/harness.h"

namespace texc::sim {
namespace {

using enum Result;
using SimulatedModules = DriverTest;
using SimulatedLaunch = KernelTest;

/// The body is on line 6.
std::string ptx_with(const std::string& body, const std::string& target = "sm_75") {
  return ".version 7.0\n.target " + target +
         "\n.address_size 64\n.visible .entry k() {\n.reg .b32 %r<4>; .reg .b64 %rd<2>;\n" + body +
         "\nret;\n}\n";
}

Result load(const std::string& image) {
  LoadedModule* module = nullptr;
  return cuModuleLoadData(&module, image.c_str());
}

TEST_F(SimulatedModules, RefuseMachineCode) {
  EXPECT_EQ(load("\177ELF\2\1\1"), NoBinaryForGpu);
  EXPECT_TRUE(reports(load("hello"), InvalidImage, {"not PTX"}));
}

TEST_F(SimulatedModules, RefuseWhatTheyDoNotKnow) {
  const std::pair<const char*, const char*> cases[] = {
      {"sad.u32 %r0, %r1, %r2, %r3;", "unknown instruction sad.u32"},
      {"add.sat.s32 %r0, %r1, %r2;", "unknown instruction add.sat.s32"},
      {"add.u8 %r0, %r1, %r2;", "unknown instruction add.u8"},
      {"bar.sync 1, 64;", "too many operands"},
      {"add.s32 %r0, %r1;", "too few operands"},
      {"add.s32 %r0, %rd1, 1;", "64 bits instead of 32"},
      {"add.s32 %r4, %r1, 1;", "unknown name %r4"},
      {"mov.u32 %tid.x, 1;", "cannot be written"},
      {"bra nowhere;", "unknown label nowhere"},
      {"call.uni elsewhere;", "does not define the function elsewhere"},
      {"redux.sync.add.s32 %r0, %r1, -1;", "needs sm_80"},
      {"cvt.rna.tf32.f32 %r0, %r1;", "needs sm_80"},
      {"cp.async.wait_all;", "needs sm_80"},
      {".shared .b8 s[49153];", "the limit is 49152"},
  };
  for (const auto& [body, cause] : cases)
    EXPECT_TRUE(reports(load(ptx_with(body)), InvalidPtx, {cause, "line 6"})) << body;
  EXPECT_TRUE(reports(load(ptx_with("", "sm_90")), InvalidPtx, {"sm_90", "sm_80"}));
}

TEST_F(SimulatedModules, RefuseEveryTextThatIsCutShort) {
  const std::string whole = ptx_with("{ .reg .pred p; setp.eq.s32 p, %r0, 0x10; @!p bra L; L: }");
  check(load(whole));
  for (std::size_t size = whole.find("entry"); size + 1 < whole.size(); ++size)
    EXPECT_EQ(load(whole.substr(0, size)), InvalidPtx) << size;
}

TEST_F(SimulatedModules, FillTheErrorLog) {
  std::array<char, 256> log{};
  std::array options = {JitOption::ErrorLogBuffer, JitOption::ErrorLogBufferSizeBytes};
  std::array<void*, 2> values = {log.data(), std::bit_cast<void*>(log.size())};
  LoadedModule* module = nullptr;
  EXPECT_EQ(
      cuModuleLoadDataEx(&module, ptx_with("frob;").c_str(), 2, options.data(), values.data()),
      InvalidPtx);
  EXPECT_STREQ(log.data(), "unknown instruction frob\n  PTX line 6: frob;");
}

TEST_F(SimulatedModules, OutliveTheirHandlesWhileAKernelWaits) {
  const Loaded k(ptx_with(""));
  check(k.launch(blocks_of(1, 1)));
  check(cuModuleUnload(k.module));
  EXPECT_TRUE(reports(k.launch(blocks_of(1, 1)), InvalidHandle, {"destroyed"}));
  check(cuCtxSynchronize());
  EXPECT_EQ(take_counters().launches, 1U);
}

using SimulatedAssertions = KernelTest;

TEST_F(SimulatedAssertions, GiveTheirTextAndEndTheContext) {
  const Loaded k = kernel("int limit", "assert(t < limit);");
  EXPECT_EQ(k.run(blocks_of(1, 8), 8), Success);
  EXPECT_EQ(k.run(blocks_of(1, 8), 5), Assert);
  EXPECT_TRUE(reports(k.launch(blocks_of(1, 8), 8), Assert,
                      {"thread (5, 0, 0)", "Assertion `t < limit` failed."}));
}

TEST_F(SimulatedModules, MakeAFaultSticky) {
  check(Loaded(ptx_with("trap;")).launch(blocks_of(1, 1)));
  DevicePointer address = 0;
  check(cuMemAlloc_v2(&address, 4));
  EXPECT_EQ(cuCtxSynchronize(), LaunchFailed);
  EXPECT_STREQ(
      texc_sim_report(),
      "kernel k, block (0, 0, 0), thread (0, 0, 0): the kernel has trapped\n  PTX line 6: trap;");
  EXPECT_EQ(cuMemAlloc_v2(&address, 4), LaunchFailed);
  EXPECT_EQ(cuStreamSynchronize(nullptr), LaunchFailed);

  check(cuDevicePrimaryCtxReset_v2(0));
  check(cuDevicePrimaryCtxRetain(&context, 0));
  EXPECT_EQ(cuMemAlloc_v2(&address, 4), Success);
  check(cuDevicePrimaryCtxRelease_v2(0));
}

TEST_F(SimulatedLaunch, RefusesWhatIsPastTheLimits) {
  const Loaded k(compile("KERNEL __launch_bounds__(256) k() {}"));
  const auto refuses = [&](const Shape& shape, const char* cause) {
    return reports(k.launch(shape), InvalidValue, {cause});
  };
  EXPECT_TRUE(refuses({{1, 65536, 1}, {1, 1, 1}}, "grid's size in y is 65536"));
  EXPECT_TRUE(refuses({{0, 1, 1}, {1, 1, 1}}, "grid's size in x is 0"));
  EXPECT_TRUE(refuses({{1, 1, 1}, {1, 1, 65}}, "block's size in z is 65"));
  EXPECT_TRUE(refuses({{1, 1, 1}, {16, 17, 1}}, "256 threads, not 272"));
  set("TEXC_SIM_MAX_GRID", "4");
  EXPECT_TRUE(refuses(blocks_of(5, 1), "from 1 to 4"));
  EXPECT_EQ(k.run({{4, 4, 4}, {16, 16, 1}}), Success);
}

TEST_F(SimulatedLaunch, GivesMoreSharedMemoryToKernelsThatOptIn) {
  const Loaded k = kernel("int* out", R"(
    __shared__ volatile int fixed[256];
    extern __shared__ volatile int more[];
    fixed[t] = 1;
    more[24999] = 2;
    *out = fixed[t] + more[24999];)");
  const Buffer<int> out(1);
  const Shape shape{{1, 1, 1}, {1, 1, 1}, 100000};
  EXPECT_TRUE(reports(k.run(shape, out), InvalidValue, {"48128 bytes", "cuFuncSetAttribute"}));
  const auto allow = [&](int bytes) {
    return cuFuncSetAttribute(k.function, FunctionAttribute::MaxDynamicSharedSizeBytes, bytes);
  };
  EXPECT_TRUE(reports(allow(166912), InvalidValue, {"165888"}));
  check(allow(100000));
  check(k.run(shape, out));
  EXPECT_EQ(out.read()[0], 3);
}

TEST_F(SimulatedLaunch, NumbersThreadsAndBlocksInThreeDimensions) {
  const Buffer<int> out(24 * 105);
  check(kernel("int* out", R"(
    const int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    const int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + t;
    int lane;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    out[block * 105 + thread] = block * 100 + lane;)")
            .run({{2, 3, 4}, {7, 5, 3}}, out));
  EXPECT_EQ(out.read(), tabulate(24 * 105, [](int i) { return i / 105 * 100 + i % 105 % 32; }));
}

TEST_F(SimulatedLaunch, PassesArgumentsOfEverySize) {
  struct Mixed {
    char small;
    double large;
    std::array<short, 3> table;
  };
  const Buffer<double> out(3);
  check(Loaded(compile(R"(
    struct Mixed { char small; double large; short table[3]; };
    KERNEL k(signed char a, Mixed m, short b, double* out) {
      out[threadIdx.x] = a + m.small + m.large + m.table[threadIdx.x] + b;
    })"))
            .run(blocks_of(1, 3), std::int8_t{-1}, Mixed{2, 0.5, {10, -20, 30}}, short{-100}, out));
  EXPECT_EQ(out.read(), (std::vector{-88.5, -118.5, -68.5}));
}

TEST_F(SimulatedLaunch, ReachesEverySpaceThroughGenericAddressesAndCalls) {
  const Loaded k(compile(R"(
    __constant__ int table[3] = {5, 6};
    __device__ int counter = 40;
    __device__ int* pointer = &counter;
    struct Pair { int sum; double half; };
    __device__ __noinline__ Pair read(const int* p, int add) { return {*p + add, *p / 2.0}; }
    KERNEL k(int* out) {
      __shared__ int shared;
      int local[4] = {1, 2, 3, 4};
      const int t = threadIdx.x;
      if (t == 0) shared = 20;
      __syncthreads();
      const Pair pair = read(t == 0 ? &shared : t == 1 ? local + t : t == 2 ? table + 1 : pointer, 100);
      out[t] = pair.sum + int(pair.half) + table[t % 3];
    })"));
  const Buffer<int> out(4);
  check(k.run(blocks_of(1, 4), out));
  EXPECT_EQ(out.read(), (std::vector{135, 109, 109, 165}));

  DevicePointer counter = 0;
  check(cuModuleGetGlobal_v2(&counter, nullptr, k.module, "counter"));
  check(cuMemsetD32_v2(counter, 0, 1));
  check(k.run(blocks_of(1, 4), out));
  EXPECT_EQ(out.read()[3], 105);
}

TEST_F(SimulatedLaunch, RefusesRecursion) {
  EXPECT_TRUE(reports(load(compile(R"(
    __device__ __noinline__ int f(int n) { return n < 2 ? n : f(n - 1) * f(n - 2) + n; }
    KERNEL k(int* out) { *out = f(*out); })")),
                      InvalidPtx, {"recursive"}));
}

TEST_F(SimulatedLaunch, WritesMappedHostMemoryAtTheSynchronisation) {
  void* host = nullptr;
  check(cuMemHostAlloc(&host, 4, 0));
  *static_cast<int*>(host) = 1;
  DevicePointer mapped = 0;
  check(cuMemHostGetDevicePointer_v2(&mapped, host, 0));
  check(kernel("int* p", "*p += 10;").launch(blocks_of(1, 1), mapped));
  EXPECT_EQ(*static_cast<int*>(host), 1);
  check(cuCtxSynchronize());
  EXPECT_EQ(*static_cast<int*>(host), 11);
}

TEST_F(SimulatedLaunch, RunsInEitherOrder) {
  const Loaded k =
      kernel("int* out, int* next", "out[blockIdx.x * 64 + t] = atomicAdd(next + t % 2, 1);");
  const Buffer<int> out(128);
  check(k.run(blocks_of(2, 64), out, Buffer<int>(2, 0)));
  EXPECT_EQ(out.read(), tabulate(128, [](int i) { return i / 2; }));
  set("TEXC_SIM_ORDER", "reversed");
  check(k.run(blocks_of(2, 64), out, Buffer<int>(2, 0)));
  EXPECT_EQ(out.read(), tabulate(128, [](int i) { return 63 - i / 2; }));
}

TEST_F(SimulatedLaunch, EndsAKernelThatNeverWould) {
  set("TEXC_SIM_WATCHDOG", "10000");
  const Loaded k =
      kernel("volatile int* flag", "if (blockIdx.x == 1) *flag = 1; while (*flag == 0) {}");
  EXPECT_TRUE(reports(k.run(blocks_of(2, 1), Buffer<int>(1, 0)), LaunchTimeout,
                      {"block (0, 0, 0)", "10000"}));
}

}  // namespace
}  // namespace texc::sim
