#include "support/cuda.h"

#include <cstdlib>

#include "codegen/cuda/nvrtc.h"
#include "texc/cuda.h"

namespace texc::test {

void CudaTest::SetUp() {
  try {
    codegen::cuda::nvrtc_version();
    cuda::device_name();
  } catch (const Error& error) {
    if (std::getenv("TEXC_REQUIRE_NVRTC") != nullptr) FAIL() << error.what();
    GTEST_SKIP() << error.what();
  }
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
