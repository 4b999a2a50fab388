// A short run of the readers' fuzzers, with fixed seeds and without libFuzzer.

#include "readers/readers.h"

#include <gtest/gtest.h>

namespace texc::test {
namespace {

class Readers : public ::testing::TestWithParam<int> {};

TEST_P(Readers, TakeTheirSamplesAndTakeOrRefuseWhatIsMadeOfThem) {
  const Reader& reader = readers.at(GetParam());
  const std::vector<std::string> samples = reader.samples();
  ASSERT_GT(samples.size(), 50);
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  int taken = 0;
  int refused = 0;
  for (const std::string& sample : samples) {
    EXPECT_NO_THROW(reader.read(sample)) << ::testing::PrintToString(sample);
    for (int trial = 0; trial < 3; ++trial) {
      const std::string changed = reader.mutate(sample, random);
      EXPECT_NO_THROW(++(accepts(reader, changed) ? taken : refused))
          << ::testing::PrintToString(changed);
    }
  }
  EXPECT_GT(taken, refused / 20);
  EXPECT_GT(refused, taken / 20);
}

INSTANTIATE_TEST_SUITE_P(, Readers, ::testing::Range(0, static_cast<int>(readers.size())),
                         [](const auto& row) { return std::string(readers.at(row.param).name); });

}  // namespace
}  // namespace texc::test
