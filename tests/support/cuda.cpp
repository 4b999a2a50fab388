#include "support/cuda.h"

#include <cstdlib>

#include "codegen/cuda/nvrtc.h"
#include "texc/cuda.h"

namespace texc::test {
namespace {

void require_cuda() {
  try {
    codegen::cuda::nvrtc_version();
    cuda::device_name();
  } catch (const Error& error) {
    if (std::getenv("TEXC_REQUIRE_NVRTC") != nullptr) FAIL() << error.what();
    GTEST_SKIP() << error.what();
  }
}

struct ChosenTarget : ::testing::Environment {
  void SetUp() override {
    if (tested_device() == Device::Cuda) require_cuda();
  }
};
[[maybe_unused]] const auto* const chosen_target =
    ::testing::AddGlobalTestEnvironment(new ChosenTarget);

}  // namespace

void CudaTest::SetUp() { require_cuda(); }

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
