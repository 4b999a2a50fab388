#include <gtest/gtest.h>

#include "support/errors.h"
#include "support/files.h"
#include "support/programs.h"
#include "texc/recurrence.h"
#include "texc/texc.h"

namespace texc::test {
namespace {

const std::string filter = R"(placeholder X: float32[n, m]
state H: float32[n, m]
compute H[t: n, i: m] = 0.5 * select(t > 1, H[t - 2, i], 0) + X[t, i]
compute Y[t: n, i: m] = H[t, i] * H[t, i]
compute R[t: n, i: m] = H[n - 1 - t, i]
)";

std::string scheduled(const std::string& output, const std::string& directives) {
  return filter + "output " + output + "\nschedule {\n" + directives + "\n}\n";
}

std::string loops_of(const std::string& text) {
  const Program program = parse_program(text);
  return lower(program.inputs, program.outputs, {.schedule = program.schedule});
}

TEST(StepSchedules, AReaderInTheLoopLeavesOnlyARing) {
  const std::string text = scheduled("Y", "compute_with Y H_steps.t");
  EXPECT_TRUE(mentions(loops_of(text), {"float32[2, m]"}));
  EXPECT_TRUE(matches_interpreter(text, {{"n", 9}, {"m", 5}}, {.dynamic = true}));
}

TEST(StepSchedules, BlocksOfBothAxesAreRight) {
  const std::string text = scheduled("Y", R"(split H_steps.i 8
split H_steps.t 4
reorder H_steps i_outer t_outer t_inner i_inner
parallel H_steps.i_outer
compute_with Y H_steps.t_outer)");
  for (const bool dynamic : {false, true})
    EXPECT_TRUE(matches_interpreter(text, {{"n", 11}, {"m", 21}}, {dynamic, {.threads = 3}}));
}

TEST(StepSchedules, NoneMayBreakTheOrderOfTheSteps) {
  const auto refused = [](const char* output, const char* directives, const char* reason) {
    return refuses([&] { loops_of(scheduled(output, directives)); }, {reason});
  };
  EXPECT_TRUE(refused("Y", "parallel H_steps.t", "H_steps.t"));
  EXPECT_TRUE(refused("Y", "compute_inline H", "H"));
  EXPECT_TRUE(refused("R", "compute_with R H_steps.t", "not yet computed"));
}

TEST(StepSchedules, AnElementwiseRecurrenceIsOneLaunch) {
  const Program program = load_program(source_path("bench/recurrences/oscillators.te"));
  const std::string source =
      lower(program.inputs, program.outputs, {.target = Device::Cuda, .arch = "sm_90"}, Form::Cuda);
  EXPECT_NE(source.find("__global__"), std::string::npos);
  EXPECT_EQ(source.find("__global__"), source.rfind("__global__"));
}

TEST(StepSchedules, ARecurrenceThatFeedsAnotherStoresNoHistory) {
  const std::string text = filter + R"(state G: float32[n, m]
compute G[t: n, i: m] = 0.25 * select(t > 0, G[t - 1, i], 0) + Y[t, i]
output G
)";
  EXPECT_EQ(loops_of(text).find("H: float32[n,"), std::string::npos);
  for (const bool dynamic : {false, true})
    EXPECT_TRUE(matches_interpreter(text, {{"n", 37}, {"m", 21}}, {dynamic, {.threads = 3}}));
}

TEST(Recurrence, IsSpelledInCppWithTheTensorItself) {
  const Tensor factorial = recurrence(
      {6}, Int64, [](const Tensor& f, const Expr& t) { return select(t > 0, t * f(t - 1), 1); });
  EXPECT_TRUE(
      arrays_agree(build({}, {factorial}).run({}).at(0), make_array(Int64, {6}, "1 1 2 6 24 120")));
}

}  // namespace
}  // namespace texc::test
