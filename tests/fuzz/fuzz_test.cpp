// The quick run, on fixed seeds, and the trials that once found a fault.

#include <gtest/gtest.h>

#include "fuzz/campaign.h"
#include "support/files.h"

namespace texc::fuzz {
namespace {

/// Asks in a worker, since this process must start no threads before it forks.
bool has_gpu() {
  Campaign campaign;
  return !campaign.replay("# trial: cuda\ncompute T[] = 1\noutput T\n") ||
         std::getenv("TEXC_REQUIRE_NVRTC") != nullptr;
}

void fuzz(Device device, std::uint64_t programs) {
  Campaign campaign;
  for (std::uint64_t seed = 0; seed < programs; ++seed) {
    const std::optional<Failure> failure = campaign.run(device, seed);
    if (!failure) continue;
    const Failure least = campaign.shrunk(*failure);
    FAIL() << "seed " << seed << ": " << least.fault << "\n" << least.trial;
  }
  // A generator that drifts into programs which only fail would pass too.
  Campaign::Tally tally = campaign.tally();
  EXPECT_GT(tally["verdicts"]["equal"] + tally["verdicts"]["within rounding"], programs * 3 / 2);
  EXPECT_GT(tally["proposals"]["accepted"], 2 * tally["proposals"]["refused"]);
}

TEST(Fuzz, OnTheCpu) { fuzz(Device::Cpu, 400); }

TEST(Fuzz, OnTheGpu) {
  if (!has_gpu()) GTEST_SKIP() << "it needs NVRTC and a driver";
  fuzz(Device::Cuda, 50);
}

using FuzzFinds = ::testing::TestWithParam<std::string>;

TEST_P(FuzzFinds, StayMended) {
  const std::string trial = test::read_file(test::source_path("tests/fuzz/found/" + GetParam()));
  if (GetParam().starts_with("gpu_") && !has_gpu()) GTEST_SKIP() << "it needs NVRTC and a driver";
  Campaign campaign;
  const std::optional<Failure> failure = campaign.replay(trial);
  ASSERT_FALSE(failure) << failure.value_or(Failure()).fault;
  EXPECT_FALSE(campaign.tally().at("verdicts").contains("schedule refused"));
}

INSTANTIATE_TEST_SUITE_P(, FuzzFinds, ::testing::ValuesIn(test::programs_in("tests/fuzz/found")),
                         test::name_of_file);

}  // namespace
}  // namespace texc::fuzz
