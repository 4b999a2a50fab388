#include "support/cuda.h"

#include <cstdlib>
#include <iostream>

#include "codegen/cuda/nvrtc.h"
#include "texc/cuda.h"

namespace texc::test {
namespace {

/// Nothing, if there is NVRTC and a driver.
std::string what_cuda_lacks() {
  try {
    codegen::cuda::nvrtc_version();
    cuda::device_name();
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

bool is_cuda_required() { return std::getenv("TEXC_REQUIRE_NVRTC") != nullptr; }

struct ChosenTarget : ::testing::Environment {
  void SetUp() override {
    const std::string lacks = tested_device() == Device::Cuda ? what_cuda_lacks() : "";
    if (lacks.empty()) return;
    std::cerr << lacks << '\n';
    constexpr int skipped = 77;  // As CTest is told.
    std::_Exit(is_cuda_required() ? EXIT_FAILURE : skipped);
  }
};
[[maybe_unused]] const auto* const chosen_target =
    ::testing::AddGlobalTestEnvironment(new ChosenTarget);

}  // namespace

void CudaTest::SetUp() {
  const std::string lacks = what_cuda_lacks();
  if (lacks.empty()) return;
  if (is_cuda_required()) FAIL() << lacks;
  GTEST_SKIP() << lacks;
}

Device tested_device() {
  const char* name = std::getenv("TEXC_TEST_TARGET");
  return name != nullptr && std::string_view(name) == "cuda" ? Device::Cuda : Device::Cpu;
}

bool on_simulator() { return cuda::device_name().find("simulator") != std::string::npos; }

std::vector<Array> run_from_host(const Kernel& kernel, List<View> inputs, const Sizes& sizes) {
  if (kernel.device() == Device::Cpu) return kernel.run(inputs, sizes);
  std::vector<Array> arguments;
  for (const View& input : inputs) arguments.push_back(cuda::to_device(input));
  std::vector<Array> results =
      kernel.run(std::vector<View>(arguments.begin(), arguments.end()), sizes);
  for (Array& result : results) result = cuda::to_host(result);
  return results;
}

}  // namespace texc::test
