#pragma once

// The simulator's counters and settings, for tests that skip on a real GPU.

#include <functional>

#include "simulator/interface.h"
#include "support/cuda.h"

namespace texc::test {

class SimulatorTest : public CudaTest {
 protected:
  void SetUp() override;
  void TearDown() override;

  /// Changes a setting until the test ends.
  void set(const char* name, const char* value);
  /// What the kernels that `work` launches do.
  static texc_sim_counters count(const std::function<void()>& work);

 private:
  std::vector<const char*> changed_;
};

}  // namespace texc::test
