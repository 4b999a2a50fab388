#include "simulator/harness.h"

#include <cstdlib>
#include <stdexcept>

#include "codegen/cuda/nvrtc.h"
#include "support/errors.h"
#include "texc/error.h"

namespace texc::sim {
namespace {

std::string name_of(Result result) {
  const char* name = nullptr;
  return cuGetErrorName(result, &name) == Result::Success ? name : "an unknown result";
}

std::vector<const char*> changed_settings;

}  // namespace

void check(Result result) {
  if (result != Result::Success)
    throw std::runtime_error(name_of(result) + ": " + texc_sim_report());
}

::testing::AssertionResult reports(Result result, Result expected,
                                   const std::vector<std::string>& words) {
  const std::string report = texc_sim_report();
  texc_sim_clear_fault();
  if (result == expected) return test::mentions(report, words);
  return ::testing::AssertionFailure()
         << name_of(result) << " instead of " << name_of(expected) << ": " << report;
}

void DriverTest::SetUp() {
  set("TEXC_SIM_ARCH", "sm_80");
  set("TEXC_SIM_ORDER", "forward");
  check(cuInit(0));
  check(cuDevicePrimaryCtxRetain(&context, 0));
  check(cuCtxPushCurrent_v2(context));
  texc_sim_reset_counters();
}

void DriverTest::TearDown() {
  check(cuCtxPopCurrent_v2(nullptr));
  check(cuDevicePrimaryCtxRelease_v2(0));
  texc_sim_clear_fault();
  for (const char* name : changed_settings) texc_sim_set(name, nullptr);
  changed_settings.clear();
}

void DriverTest::set(const char* name, const char* value) {
  changed_settings.push_back(name);
  check(static_cast<Result>(texc_sim_set(name, value)));
}

void KernelTest::SetUp() {
  DriverTest::SetUp();
  try {
    codegen::cuda::nvrtc_version();
  } catch (const Error& error) {
    if (std::getenv("TEXC_REQUIRE_NVRTC") != nullptr) FAIL() << error.what();
    GTEST_SKIP() << error.what();
  }
}

std::string compile(const std::string& source, int architecture) {
  return codegen::cuda::compile("#define KERNEL extern \"C\" __global__ void\n" + source,
                                architecture)
      .image.ptx;
}

Loaded::Loaded(const std::string& ptx) {
  check(cuModuleLoadData(&module, ptx.c_str()));
  check(cuModuleGetFunction(&function, module, "k"));
}

Result Loaded::launch_with(const Shape& shape, std::vector<void*> arguments) const {
  return cuLaunchKernel(function, shape.grid[0], shape.grid[1], shape.grid[2], shape.block[0],
                        shape.block[1], shape.block[2], shape.shared_bytes, shape.stream,
                        arguments.data(), nullptr);
}

Loaded kernel(const std::string& parameters, const std::string& body, int architecture) {
  return Loaded(compile(
      "KERNEL k(" + parameters + ") {\nconst int t = threadIdx.x;\n" + body + "\n}", architecture));
}

texc_sim_counters take_counters() {
  texc_sim_counters values;
  texc_sim_read_counters(&values);
  texc_sim_reset_counters();
  return values;
}

}  // namespace texc::sim
