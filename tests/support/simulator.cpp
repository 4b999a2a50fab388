#include "support/simulator.h"

#include "texc/cuda.h"

namespace texc::test {
namespace {

void* driver() {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  return library;
}

}  // namespace

void SimulatorTest::SetUp() {
  CudaTest::SetUp();
  if (IsSkipped() || HasFatalFailure()) return;
  if (!on_simulator()) GTEST_SKIP() << "this needs the simulator";
}

void SimulatorTest::TearDown() {
  for (const char* name : changed_) TEXC_SIM_FIND(driver(), texc_sim_set)(name, nullptr);
}

void SimulatorTest::set(const char* name, const char* value) {
  changed_.push_back(name);
  ASSERT_EQ(TEXC_SIM_FIND(driver(), texc_sim_set)(name, value), 0);
}

texc_sim_counters SimulatorTest::count(const std::function<void()>& work) {
  cuda::synchronize();
  TEXC_SIM_FIND(driver(), texc_sim_reset_counters)();
  work();
  cuda::synchronize();
  texc_sim_counters counters{};
  TEXC_SIM_FIND(driver(), texc_sim_read_counters)(&counters);
  return counters;
}

}  // namespace texc::test
