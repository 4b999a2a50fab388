#include "codegen/cuda/nvrtc.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "codegen/cuda/find_gpu.h"
#include "cuda_runtime/handmade.h"
#include "runtime/cuda/gpu.h"
#include "support/cuda.h"
#include "support/errors.h"

namespace texc::test {
namespace {

using codegen::cuda::compile;
using codegen::cuda::find_gpu;

using Nvrtc = CudaTest;

TEST_F(Nvrtc, MakesPtxAndACubin) {
  const auto [image, functions] = compile(Handmade().program.source, 86);
  EXPECT_EQ(image.architecture, 86);
  EXPECT_TRUE(mentions(image.ptx, {".target sm_86", ".entry increment"}));
  EXPECT_EQ(image.ptx.find('\0'), std::string::npos);
  EXPECT_EQ(image.cubin.substr(1, 3), "ELF");
}

TEST_F(Nvrtc, MakesOnlyPtxForAGpuThatIsNewerThanItself) {
  const runtime::cuda::Image image = compile(Handmade().program.source, 990).image;
  EXPECT_TRUE(mentions(image.ptx, {".entry increment"}));
  EXPECT_EQ(image.cubin, "");
}

TEST_F(Nvrtc, ReportsRegistersAndSpills) {
  const Handmade handmade(R"(KERNEL __launch_bounds__(1024, 2) crowded(volatile float* x) {
    float held[64];
    _Pragma("unroll") for (int i = 0; i < 64; ++i) held[i] = x[i];
    _Pragma("unroll") for (int i = 0; i < 64; ++i) x[i] = held[63 - i];
  })");
  auto functions = compile(handmade.program.source, 80).functions;
  std::ranges::sort(functions, {}, &codegen::cuda::Usage::function);
  ASSERT_EQ(functions.size(), 2);
  EXPECT_EQ(functions[0].function, "crowded");
  EXPECT_EQ(functions[0].registers, 32);
  EXPECT_GT(functions[0].spilled_bytes, 0);
  EXPECT_GT(functions[0].stack_bytes, 0);
  EXPECT_GT(functions[1].registers, 0);
  EXPECT_EQ(functions[1].spilled_bytes, 0);
}

TEST_F(Nvrtc, TakesBadCodeForABugInTexc) { EXPECT_THROW(compile("nonsense", 80), InternalError); }

TEST_F(Nvrtc, KeepsArithmeticExact) {
  Handmade handmade(R"(KERNEL exact(const float* x, float* y, long long n) {
    if (threadIdx.x != 0) return;
    y[0] = x[0] * x[0] - x[1];
    y[1] = x[2] / x[3];
    y[2] = sqrtf(x[2]);
    y[3] = x[2] + x[2];
  })");
  handmade.add(handmade.launch("exact", {Handmade::a, Handmade::b}));
  const float denormal = 1000 * std::numeric_limits<float>::denorm_min();
  const Array input = on_device({1 + 0x1p-12, 1 + 0x1p-11, denormal, 3});
  EXPECT_EQ(on_host(handmade.kernel().run({input})[0]),
            (Numbers{0, denormal / 3, std::sqrt(denormal), 2 * denormal}));
}

TEST_F(Nvrtc, CompilesForTheDeviceByDefault) {
  EXPECT_EQ(find_gpu("", false).architecture, runtime::cuda::architecture_of(0));
  EXPECT_EQ(find_gpu("", true).multiprocessors,
            attribute_of(0, runtime::cuda::DeviceAttribute::Multiprocessors));
}

TEST(Architectures, AreKnownByName) {
  EXPECT_EQ(find_gpu("sm_75", false).shared_bytes, 64 << 10);
  EXPECT_EQ(find_gpu("sm_90", false).shared_bytes, 227 << 10);
  EXPECT_TRUE(refuses([] { find_gpu("sm_70", true); }, {"sm_70 is too old", "sm_75"}));
  for (const char* name : {"sm_83", "90", "sm_", "sm_90x", "sm_-80", "ampere"}) {
    EXPECT_TRUE(refuses([&] { find_gpu(name, true); }, {name, "sm_80, sm_86"}));
  }
}

}  // namespace
}  // namespace texc::test
