#pragma once

// CTest runs these tests on the simulator. Run directly, they use whichever driver is installed.

#include <gtest/gtest.h>

#include <vector>

#include "texc/kernel.h"

namespace texc::test {

/// Skips the test, with the reason, unless there is NVRTC and a driver. Where TEXC_REQUIRE_NVRTC is
/// set, the test fails instead.
class CudaTest : public ::testing::Test {
 protected:
  void SetUp() override;
};

bool on_simulator();

/// The device for tests that serve both: the GPU if TEXC_TEST_TARGET is "cuda". The whole program
/// is then skipped as a `CudaTest` would be.
Device tested_device();

/// `kernel.run` on host data, whichever device the kernel is for.
std::vector<Array> run_from_host(const Kernel& kernel, List<View> inputs, const Sizes& sizes = {});

}  // namespace texc::test
